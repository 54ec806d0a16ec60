#include "completion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace nsctl::cli {

std::vector<std::string> CompletionScript(
    const std::string& shell, const std::map<std::string, std::vector<std::string>>& flags) {
  std::vector<std::string> lines;
  if (shell == "zsh") {
    lines = {"(( $+functions[compdef] )) || { autoload -U compinit && compinit; }",
             "autoload -U +X bashcompinit && bashcompinit"};
  }
  std::vector<std::string> commands;
  commands.reserve(flags.size());
  for (const auto& [command, names] : flags) commands.push_back(command);
  lines.insert(
      lines.end(),
      {"_nsctl() {", fmt::format("  local word offers='{}'", fmt::join(commands, " ")),
       R"(  for word in "${COMP_WORDS[@]:1:$((COMP_CWORD - 1))}"; do)", R"(    case "$word" in)"});
  for (const auto& [command, names] : flags) {
    lines.push_back(fmt::format("      {}) offers='{}'; break ;;", command, fmt::join(names, " ")));
  }
  lines.insert(lines.end(),
               {"    esac", "  done",
                R"(  COMPREPLY=($(compgen -W "$offers" -- "${COMP_WORDS[COMP_CWORD]}")))", "}",
                "complete -o default -F _nsctl nsctl"});
  return lines;
}

}  // namespace nsctl::cli
