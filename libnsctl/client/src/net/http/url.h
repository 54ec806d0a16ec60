// The URLs of servers and proxies.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace nsctl::http {

enum class Scheme { kHttp, kHttps, kSocks5 };

struct Url {
  Scheme scheme = Scheme::kHttps;
  // Percent-decoded.
  std::string user;
  std::string password;
  // In lower case; an IPv6 address has no brackets.
  std::string host;
  std::uint16_t port = 0;
  // Empty, or with a leading slash and no trailing one.
  std::string path;

  // "host:port" or "[::1]:port".
  std::string Authority() const;
};

// Errors do not quote the URL, which may hold a password.
absl::StatusOr<Url> ParseUrl(std::string_view text);

// The 4 or 16 bytes of an IP address, or nothing if `host` is a name.
std::string AddressBytes(const std::string& host);

// Whether `text` is all printable ASCII without spaces.
bool IsVisibleAscii(std::string_view text);

}  // namespace nsctl::http
