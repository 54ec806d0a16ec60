// Throw-away credentials for one run of the server.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace nsctl::fake {

struct Credentials {
  // Self-signed, for 127.0.0.1 and localhost.
  std::string certificate_pem;
  std::string key_pem;
  std::string token;
};

absl::StatusOr<Credentials> MakeCredentials();

}  // namespace nsctl::fake
