// Boost.URL 1.81 cannot do this: it reads "https://10.0.0.1.example.com:6443" as 10.0.0.1 with no
// port, and port 99999 as 34463, so credentials would go to the wrong place.
#include "net/http/url.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/asio/ip/address.hpp>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"

namespace nsctl::http {
namespace {

std::string PercentDecode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && i + 2 < text.size() && absl::ascii_isxdigit(text[i + 1]) &&
        absl::ascii_isxdigit(text[i + 2])) {
      unsigned char byte = 0;
      std::from_chars(text.data() + i + 1, text.data() + i + 3, byte, 16);
      decoded += static_cast<char>(byte);
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

absl::Status ParseHostAndPort(std::string_view text, Url& url) {
  std::string_view rest;
  if (text.starts_with('[')) {
    const std::size_t close = text.find(']');
    url.host = text.substr(1, close - 1);
    if (close == std::string_view::npos || AddressBytes(url.host).size() != 16) {
      return absl::InvalidArgumentError("the host is not a valid IPv6 address");
    }
    rest = text.substr(close + 1);
  } else {
    url.host = text.substr(0, text.find(':'));
    rest = text.substr(url.host.size());
    if (std::ranges::count(rest, ':') > 1) {
      return absl::InvalidArgumentError("an IPv6 address must be in brackets");
    }
    const auto in_name = [](char c) {
      return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_';
    };
    if (url.host.empty() || url.host.size() > 255 || !std::ranges::all_of(url.host, in_name)) {
      return absl::InvalidArgumentError("the host is missing or not a valid name");
    }
  }
  absl::AsciiStrToLower(&url.host);
  if (rest.empty()) return absl::OkStatus();
  const char* const end = rest.data() + rest.size();
  const auto [stop, error] = std::from_chars(rest.data() + 1, end, url.port);
  if (rest.front() != ':' || error != std::errc() || stop != end || url.port == 0) {
    return absl::InvalidArgumentError("the port must be a number from 1 to 65535");
  }
  return absl::OkStatus();
}

}  // namespace

std::string Url::Authority() const {
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

absl::StatusOr<Url> ParseUrl(std::string_view text) {
  if (!IsVisibleAscii(text) || text.find_first_of("?#") != std::string_view::npos) {
    return absl::InvalidArgumentError(
        "the URL may hold no space, control or non-ASCII character, query or fragment");
  }
  const std::size_t scheme_end = text.find("://");
  if (scheme_end == std::string_view::npos) {
    return absl::InvalidArgumentError("the URL needs a scheme, such as https://");
  }
  const std::string scheme = absl::AsciiStrToLower(std::string(text.substr(0, scheme_end)));
  Url url;
  if (scheme == "https") {
    url = {.scheme = Scheme::kHttps, .port = 443};
  } else if (scheme == "http") {
    url = {.scheme = Scheme::kHttp, .port = 80};
  } else if (scheme == "socks5" || scheme == "socks5h") {
    url = {.scheme = Scheme::kSocks5, .port = 1080};
  } else {
    return absl::InvalidArgumentError(fmt::format("scheme \"{:.16}\" is not supported", scheme));
  }
  text.remove_prefix(scheme_end + 3);

  std::string_view authority = text.substr(0, text.find('/'));
  url.path = text.substr(authority.size());
  while (url.path.ends_with('/')) url.path.pop_back();
  if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
    const std::size_t colon = std::min(authority.find(':'), at);
    url.user = PercentDecode(authority.substr(0, colon));
    if (colon < at) url.password = PercentDecode(authority.substr(colon + 1, at - colon - 1));
    authority.remove_prefix(at + 1);
  }
  if (absl::Status status = ParseHostAndPort(authority, url); !status.ok()) return status;
  return url;
}

std::string AddressBytes(const std::string& host) {
  boost::system::error_code not_an_address;
  const auto address = boost::asio::ip::make_address(host, not_an_address);
  // A zone means nothing to a proxy or in a certificate.
  if (not_an_address || host.find('%') != std::string::npos) return {};
  const auto as_text = [](const auto& bytes) { return std::string(bytes.begin(), bytes.end()); };
  return address.is_v4() ? as_text(address.to_v4().to_bytes())
                         : as_text(address.to_v6().to_bytes());
}

bool IsVisibleAscii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return absl::ascii_isgraph(c); });
}

}  // namespace nsctl::http
