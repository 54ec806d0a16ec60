#include "pasteable.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "nsctl/text.h"

namespace nsctl::cli {
namespace {

std::string ShellWord(const std::string& word) {
  const auto is_inert = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-_./:=@").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_inert)) return word;
  if (text::Printable(word) == word) {
    return "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
  }
  // What a terminal must not see is spelt out for the shell to rebuild.
  std::string spelt = "$'";
  for (const char c : word) {
    spelt += is_inert(c) ? std::string(1, c) : fmt::format("\\x{:02x}", c & 0xff);
  }
  return spelt + "'";
}

SuggestedCommand Aimed(const SuggestedCommand& command, const Invocation& invocation) {
  if (command.empty()) return {};
  SuggestedCommand words = command;
  const auto add = [&words](const std::string& flag, const std::string& value) {
    if (!value.empty()) words.insert(std::ranges::find(words, "--"), flag + value);
  };
  add("--kubeconfig=", invocation.kubeconfig.path.string());
  add("--context=", invocation.kubeconfig.context);
  add("--as=", invocation.cluster.impersonate.user);
  add("--as-uid=", invocation.cluster.impersonate.uid);
  for (const std::string& group : invocation.cluster.impersonate.groups) add("--as-group=", group);
  // It holds guards, and the order in which types must go.
  if (command.front() == "nsctl") add("--config=", invocation.config_file.string());
  return words;
}

}  // namespace

std::string PasteableCommand(const SuggestedCommand& command, const Invocation& invocation) {
  std::vector<std::string> words = Aimed(command, invocation);
  std::ranges::transform(words, words.begin(), ShellWord);
  return fmt::format("{}", fmt::join(words, " "));
}

std::vector<std::string> PasteableLines(const SuggestedCommand& command,
                                        const Invocation& invocation, const std::string& lead,
                                        std::size_t width) {
  const std::string indent(lead.size() + 2, ' ');
  std::vector<std::string> lines;
  for (std::string word : Aimed(command, invocation)) {
    // Room for " \".
    const auto fits = [width](const std::string& line, const std::string& text) {
      return line.size() + ShellWord(text).size() + 2 <= width;
    };
    if (lines.empty()) {
      lines.push_back(lead);
    } else if (fits(lines.back() + " ", word) ||
               (!fits(indent, word) && fits(lines.back(), "12345678"))) {
      lines.back() += " ";
    } else {
      lines.back() += " \\";
      lines.push_back(indent);
    }
    // A shell joins a word that goes on at the very start of the next line.
    while (!fits(lines.back(), word) && text::Printable(word) == word && word.size() > 1) {
      std::size_t length = 1;
      while (fits(lines.back(), word.substr(0, length + 1))) ++length;
      lines.back() += ShellWord(word.substr(0, length)) + "\\";
      lines.emplace_back();
      word.erase(0, length);
    }
    lines.back() += ShellWord(word);
  }
  return lines;
}

// The apiserver draws UIDs at random, so nobody can aim at a collision.
std::string DigestOf(const std::vector<ObjectRef>& objects) {
  std::vector<std::string> keys;
  keys.reserve(objects.size());
  for (const auto& [type, ns, name, uid] : objects) {
    keys.push_back(fmt::format("{}/{}/{}/{}", type, ns, name, uid));
  }
  std::ranges::sort(keys);
  return fmt::format("{:016x}", std::hash<std::string>()(fmt::format("{}", fmt::join(keys, " "))));
}

}  // namespace nsctl::cli
