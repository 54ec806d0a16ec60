#include "bind_address.h"

#include <arpa/inet.h>

#include "absl/strings/numbers.h"

namespace nsctl::cli {

std::optional<BindAddress> ParseBindAddress(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos) return std::nullopt;
  BindAddress address{.host = text.substr(0, colon)};
  if (!absl::SimpleAtoi(text.substr(colon + 1), &address.port)) return std::nullopt;
  if (address.port < 0 || address.port > 65535) return std::nullopt;

  std::string& host = address.host;
  if (host.empty()) return address;
  if (host == "localhost") host = "127.0.0.1";
  in6_addr scratch{};
  const int parsed = host.starts_with('[') && host.ends_with(']')
                         ? inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &scratch)
                         : inet_pton(AF_INET, host.c_str(), &scratch);
  if (parsed != 1) return std::nullopt;
  return address;
}

}  // namespace nsctl::cli
