#include "report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "../output.h"
#include "nsctl/names.h"

namespace nsctl::cli {
namespace {

std::string KubectlName(const ObjectRef& object) {
  return (object.ns.empty() ? "namespace" : object.type) + "/" + object.name;
}

}  // namespace

void Inform(const Invocation& invocation, const std::string& note) {
  if (invocation.settings.log_level <= LogLevel::kInfo) PrintNote(note);
}

bool IsNamespaceTypeName(std::string_view word) {
  return word == "ns" || word == "namespace" || word == "namespaces";
}

std::vector<std::string> WithoutTypePrefix(std::vector<std::string> operands) {
  for (std::string& operand : operands) {
    const std::size_t slash = operand.find('/');
    if (slash != std::string::npos && IsNamespaceTypeName(operand.substr(0, slash))) {
      operand.erase(0, slash + 1);
    }
  }
  return operands;
}

std::string Counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string FirstFew(const std::vector<std::string>& names, std::size_t most) {
  if (names.size() <= most) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(names.begin(), names.begin() + most, ", "),
                     names.size() - most);
}

std::string Label(const ObjectRef& object) {
  if (object.ns.empty()) return "namespace " + object.name;
  return fmt::format("{}: {}/{}", object.ns, object.type, object.name);
}

boost::json::object ToJson(const ObjectRef& object) {
  return {
      {"type", object.type}, {"namespace", object.ns}, {"name", object.name}, {"uid", object.uid}};
}

boost::json::array ToJson(const std::vector<ObjectRef>& objects) {
  boost::json::array list;
  for (const ObjectRef& object : objects) list.push_back(ToJson(object));
  return list;
}

void PrintUnreadable(const std::vector<Unreadable>& unreadable) {
  constexpr std::size_t kMostShown = 5;
  std::vector<std::string> forbidden;
  std::size_t failed = 0;
  for (const auto& [type, cause, is_forbidden] : unreadable) {
    if (is_forbidden) {
      forbidden.push_back(type);
    } else if (++failed <= kMostShown) {
      PrintProse(fmt::format("{} could not be read and may hold more: {}", type, cause));
    }
  }
  if (failed > kMostShown) {
    PrintLine(fmt::format("nor could {}; -o json lists them",
                          Counted(failed - kMostShown, "other type")));
  }
  if (forbidden.empty()) return;
  PrintProse(
      fmt::format("you may not list {}, which may hold more", FirstFew(forbidden, kMostShown)));
}

boost::json::array ToJson(const std::vector<Unreadable>& unreadable) {
  boost::json::array list;
  for (const Unreadable& one : unreadable) {
    list.push_back({{"type", one.type}, {"cause", one.cause}});
  }
  return list;
}

void PrintChanges(const std::vector<Change>& changes, const std::string& done) {
  for (const Change& change : changes) {
    const std::string outcome = change.result == Change::Result::kDone
                                    ? done
                                    : fmt::format("{}: {}", NameOf(change.result), change.detail);
    PrintProse(Label(change.object) + " " + outcome);
  }
}

boost::json::array ToJson(const std::vector<Change>& changes) {
  boost::json::array list;
  for (const Change& change : changes) {
    boost::json::object entry = ToJson(change.object);
    entry["result"] = NameOf(change.result);
    entry["detail"] = change.detail;
    list.push_back(std::move(entry));
  }
  return list;
}

ExitCode ExitCodeFor(const std::vector<Change>& changes, bool partial) {
  const auto any = [&changes](Change::Result result) {
    return std::ranges::count(changes, result, &Change::result) > 0;
  };
  if (any(Change::Result::kFailed)) return ExitCode::kFailure;
  return partial || any(Change::Result::kPending) ? ExitCode::kFindings : ExitCode::kSuccess;
}

void PrintNames(const std::vector<ObjectRef>& objects) {
  for (const ObjectRef& object : objects) PrintLine(KubectlName(object));
}

void PrintNames(const std::vector<Change>& changes, bool pending_is_done) {
  for (const Change& change : changes) {
    if (change.result == Change::Result::kDone ||
        (pending_is_done && change.result == Change::Result::kPending)) {
      PrintLine(KubectlName(change.object));
    } else if (change.result != Change::Result::kSkipped) {
      Fail(fmt::format("{} {}: {}", Label(change.object), NameOf(change.result), change.detail));
    }
  }
}

}  // namespace nsctl::cli
