// Shell completion of commands and flags.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace nsctl::cli {

struct Offers {
  // For a word that starts with a dash.
  std::vector<std::string> flags;
  // For any other. With none, the shell offers files.
  std::vector<std::string> operands;
};

// The lines of a script for "bash" or "zsh". `offers` is by command; the empty name stands for
// what comes before one.
std::vector<std::string> CompletionScript(const std::string& shell,
                                          const std::map<std::string, Offers>& offers);

}  // namespace nsctl::cli
