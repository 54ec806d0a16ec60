// Shell completion of commands and flags.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace nsctl::cli {

// The lines of a script for "bash" or "zsh". `flags` is by command.
std::vector<std::string> CompletionScript(
    const std::string& shell, const std::map<std::string, std::vector<std::string>>& flags);

}  // namespace nsctl::cli
