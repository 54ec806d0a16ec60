// Error messages that say what was being attempted.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace nsctl::text {

inline std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

// "cannot <action>: <message>", with the same code.
inline absl::Status Cannot(std::string_view action, const absl::Status& cause) {
  return {cause.code(), "cannot " + std::string(action) + ": " + MessageOf(cause)};
}

}  // namespace nsctl::text
