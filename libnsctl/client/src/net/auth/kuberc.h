// kubectl's preferences file, as far as it says which credential plugins may run.
#pragma once

#include <string>

namespace nsctl::auth {

// Empty if the plugin may run. A policy that cannot be understood forbids it.
std::string WhyKubercForbids(const std::string& command);

}  // namespace nsctl::auth
