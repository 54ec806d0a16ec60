#include "net/auth/proxy_environment.h"

#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

namespace nsctl::auth {
namespace {

std::string EnvironmentInEitherCase(const char* name) {
  const std::string upper = Environment(name);
  return upper.empty() ? Environment(absl::AsciiStrToLower(name).c_str()) : upper;
}

bool InNetwork(const std::string& host, const std::string& cidr) {
  namespace ip = boost::asio::ip;
  boost::system::error_code error;
  const ip::address address = ip::make_address(host, error);
  if (error) return false;
  const auto holds = [&]<typename Network>(const Network& network, const auto& member) {
    return !error && Network(member, network.prefix_length()).network() == network.network();
  };
  return address.is_v4() ? holds(ip::make_network_v4(cidr, error), address.to_v4())
                         : holds(ip::make_network_v6(cidr, error), address.to_v6());
}

bool MatchesNoProxy(const http::Url& server, std::string entry) {
  const std::string address = http::AddressBytes(server.host);
  if (entry == "*") return true;
  if (entry.find('/') != std::string::npos) return InNetwork(server.host, entry);

  const std::string port = ":" + std::to_string(server.port);
  if (http::AddressBytes(entry).empty() && entry.ends_with(port)) {
    entry.resize(entry.size() - port.size());
  }
  if (entry.starts_with('[') && entry.ends_with(']')) entry = entry.substr(1, entry.size() - 2);
  if (!address.empty()) return http::AddressBytes(entry) == address;

  if (entry.starts_with("*.")) entry.erase(0, 1);
  if (entry.starts_with('.')) return server.host.ends_with(entry);
  return !entry.empty() && (server.host == entry || server.host.ends_with("." + entry));
}

}  // namespace

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string ProxyFromEnvironment(const http::Url& server) {
  std::string proxy =
      EnvironmentInEitherCase(server.scheme == http::Scheme::kHttps ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (proxy.empty()) return proxy;
  const std::string direct =
      "127.0.0.0/8,::1," + absl::AsciiStrToLower(EnvironmentInEitherCase("NO_PROXY"));
  if (server.host == "localhost") return {};
  for (const absl::string_view entry : absl::StrSplit(direct, ',')) {
    if (MatchesNoProxy(server, std::string(absl::StripAsciiWhitespace(entry)))) return {};
  }
  return proxy.find("://") == std::string::npos ? "http://" + proxy : proxy;
}

}  // namespace nsctl::auth
