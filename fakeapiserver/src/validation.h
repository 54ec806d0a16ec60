// Catches the slips in a test that would otherwise let it pass without testing anything.
#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "nsctl/fake/config.h"

namespace nsctl::fake {

// Whether it is one of the server's own names, or its subresource: "pods/status", "discovery".
bool IsBuiltinName(std::string_view resource);

// InvalidArgument for the first unusable field, by its path.
absl::Status CheckFaults(const FaultConfig& faults);
absl::Status CheckConfig(const ServerConfig& config);

}  // namespace nsctl::fake
