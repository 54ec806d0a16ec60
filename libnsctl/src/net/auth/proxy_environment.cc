#include "net/auth/proxy_environment.h"

#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace nsctl::auth {
namespace {

std::string EnvironmentInEitherCase(const char* name) {
  const std::string upper = Environment(name);
  return upper.empty() ? Environment(absl::AsciiStrToLower(name).c_str()) : upper;
}

bool InNetwork(const std::string& address, const std::string& cidr) {
  const std::size_t slash = cidr.find('/');
  const std::string network = http::AddressBytes(cidr.substr(0, slash));
  std::size_t bits = 0;
  if (address.empty() || network.size() != address.size() ||
      !absl::SimpleAtoi(cidr.substr(slash + 1), &bits) || bits > 8 * network.size()) {
    return false;
  }
  for (std::size_t bit = 0; bit < bits; ++bit) {
    if (((address[bit / 8] ^ network[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool MatchesNoProxy(const http::Url& server, std::string entry) {
  const std::string address = http::AddressBytes(server.host);
  if (entry == "*") return true;
  if (entry.find('/') != std::string::npos) return InNetwork(address, entry);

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
