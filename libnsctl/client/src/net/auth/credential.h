// What a request proves its identity with.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "nsctl/connection.h"

namespace nsctl::auth {

// The limit on a token file, a certificate file and a plugin's output.
inline constexpr std::size_t kMaxCredentialBytes = 1 << 20;

struct Credential {
  std::string token;
  // Set by an exec plugin or from files that may change; a fixed certificate is part of the route.
  std::string certificate_pem;
  std::string key_pem;
  std::optional<WallTime> expires;
};

// Drops a BOM and surrounding white space, and refuses what a header cannot carry.
absl::StatusOr<std::string> CleanToken(std::string token);

absl::StatusOr<std::string> ReadTokenFile(const std::filesystem::path& path);

}  // namespace nsctl::auth
