#pragma once

#include <boost/asio/ip/address.hpp>
#include <cstdint>
#include <optional>
#include <string>

namespace nsctl::cli {

struct BindAddress {
  // Absent means every interface.
  std::optional<boost::asio::ip::address> ip;
  // Zero picks a free one.
  std::uint16_t port = 0;
};

// Reads "127.0.0.1:8080", "[::1]:8080", "localhost:8080" or ":8080".
std::optional<BindAddress> ParseBindAddress(const std::string& text);

}  // namespace nsctl::cli
