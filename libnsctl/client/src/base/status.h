// Error messages that say what was being attempted.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace nsctl::text {

inline std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

// Another code and message for `cause`, which keep its payloads.
inline absl::Status Restate(const absl::Status& cause, absl::StatusCode code,
                            const std::string& message) {
  absl::Status restated(code, message);
  cause.ForEachPayload([&](auto key, const auto& payload) { restated.SetPayload(key, payload); });
  return restated;
}

// "cannot <action>: <message>", with the same code and payloads.
inline absl::Status Cannot(std::string_view action, const absl::Status& cause) {
  return Restate(cause, cause.code(), "cannot " + std::string(action) + ": " + MessageOf(cause));
}

}  // namespace nsctl::text
