#include "completion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "absl/strings/str_split.h"

namespace nsctl::cli {
namespace {

// Each takes the offers before a command, and a case for each command.
constexpr std::string_view kBashScript = R"sh(_nsctl() {{
  local word flags operands current=${{COMP_WORDS[COMP_CWORD]}}
  {}
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case "$word" in
{}    esac
  done
  [[ $current != -* ]] || operands=$flags
  COMPREPLY=($(compgen -W "$operands" -- "$current"))
}}
complete -o default -F _nsctl nsctl)sh";

// It works both when sourced, and as the file _nsctl in $fpath.
constexpr std::string_view kZshScript = R"sh(#compdef nsctl
_nsctl() {{
  local word flags operands
  {}
  for word in "${{(@)words[2,CURRENT-1]}}"; do
    case "$word" in
{}    esac
  done
  if compset -P 1 '--*='; then operands=''; elif [[ $PREFIX == -* ]]; then operands=$flags; fi
  compadd -- ${{=operands}} || _files
}}
if [[ $funcstack[1] == _nsctl ]]; then
  _nsctl
else
  (( $+functions[compdef] )) || {{ autoload -U compinit && compinit; }}
  compdef _nsctl nsctl
fi)sh";

std::string AsAssignments(const Offers& offers) {
  return fmt::format("flags='{}' operands='{}'", fmt::join(offers.flags, " "),
                     fmt::join(offers.operands, " "));
}

}  // namespace

std::vector<std::string> CompletionScript(const std::string& shell,
                                          const std::map<std::string, Offers>& offers) {
  std::string cases;
  for (const auto& [command, own] : offers) {
    if (!command.empty())
      cases += fmt::format("      {}) {}; break ;;\n", command, AsAssignments(own));
  }
  const std::string first = AsAssignments(offers.at(""));
  return absl::StrSplit(shell == "zsh" ? fmt::format(kZshScript, first, cases)
                                       : fmt::format(kBashScript, first, cases),
                        '\n');
}

}  // namespace nsctl::cli
