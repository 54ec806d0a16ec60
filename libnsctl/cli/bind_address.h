#pragma once

#include <optional>
#include <string>

namespace nsctl::cli {

struct BindAddress {
  // An IPv4 address or a bracketed IPv6 one. Empty means every interface.
  std::string host;
  // Zero picks a free one.
  int port = 0;
};

// Reads "127.0.0.1:8080", "[::1]:8080", "localhost:8080" or ":8080".
std::optional<BindAddress> ParseBindAddress(const std::string& text);

}  // namespace nsctl::cli
