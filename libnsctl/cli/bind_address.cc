#include "bind_address.h"

#include "absl/strings/numbers.h"

namespace nsctl::cli {

std::optional<BindAddress> ParseBindAddress(const std::string& text) {
  namespace ip = boost::asio::ip;
  const std::size_t colon = text.rfind(':');
  int port = 0;
  if (colon == std::string::npos || !absl::SimpleAtoi(text.substr(colon + 1), &port) || port < 0 ||
      port > 65535) {
    return std::nullopt;
  }
  BindAddress address{.port = static_cast<std::uint16_t>(port)};
  const std::string host = text.substr(0, colon);
  boost::system::error_code error;
  if (host == "localhost") {
    address.ip = ip::address_v4::loopback();
  } else if (host.starts_with('[') && host.ends_with(']')) {
    address.ip = ip::make_address_v6(host.substr(1, host.size() - 2), error);
  } else if (!host.empty()) {
    address.ip = ip::make_address_v4(host, error);
  }
  if (error) return std::nullopt;
  return address;
}

}  // namespace nsctl::cli
