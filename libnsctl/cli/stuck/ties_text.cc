#include "ties_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "nsctl/names.h"
#include "pasteable.h"
#include "report.h"

namespace nsctl::cli {

std::string DescribeTie(const Tie& tie) {
  return fmt::format("{}: {}", NameOf(tie.fate), tie.message);
}

std::vector<std::string> SummarizeTies(const std::vector<Tie>& ties) {
  std::vector<std::string> lines;
  for (auto first = ties.begin(); first != ties.end();) {
    const auto end = std::find_if(first, ties.end(), [&first](const Tie& tie) {
      return tie.fate != first->fate || tie.kind != first->kind;
    });
    lines.push_back(DescribeTie(*first));
    if (end - first == 2) lines.push_back(DescribeTie(first[1]));
    if (end - first > 2) {
      std::vector<std::string> others;
      for (++first; first != end; ++first) others.push_back(first->object.name);
      lines.back() += fmt::format("; likewise {}, as --dry-run shows", FirstFew(others, 3));
    }
    first = end;
  }
  return lines;
}

std::string DescribeUnchecked(const std::vector<Unreadable>& unchecked) {
  if (unchecked.empty()) return {};
  std::vector<std::string> types;
  types.reserve(unchecked.size());
  for (const Unreadable& one : unchecked) types.push_back(one.type.substr(0, one.type.find('.')));
  const auto failed = std::ranges::find(unchecked, false, &Unreadable::forbidden);
  return fmt::format("{} {}, which may hide side effects{}",
                     failed == unchecked.end() ? "you may not list" : "cannot list",
                     FirstFew(types, 2), failed == unchecked.end() ? "" : ": " + failed->cause);
}

boost::json::array ToJson(const std::vector<Tie>& ties, const Invocation& invocation) {
  boost::json::array list;
  for (const Tie& tie : ties) {
    list.push_back({{"kind", NameOf(tie.kind)},
                    {"fate", NameOf(tie.fate)},
                    {"object", ToJson(tie.object)},
                    {"inside", ToJson(tie.inside)},
                    {"message", tie.message},
                    {"advice", tie.advice},
                    {"next_step", PasteableCommand(tie.cure, invocation)}});
  }
  return list;
}

}  // namespace nsctl::cli
