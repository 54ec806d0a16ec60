#include "net/http/dial.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "net/http/reply_parser.h"
#include "nsctl/text.h"

namespace nsctl::http {
namespace {

// SOCKS5 is RFC 1928, and its password exchange RFC 1929.
constexpr char kSocksVersion = 5;
constexpr char kSocksAnonymous = 0;
constexpr char kSocksPassword = 2;
constexpr char kSocksPasswordVersion = 1;
constexpr char kSocksConnect = 1;
constexpr char kSocksIpv4 = 1;
constexpr char kSocksName = 3;
constexpr char kSocksIpv6 = 4;

std::string LengthPrefixed(const std::string& text) {
  return static_cast<char>(text.size()) + text;
}

class Dialer : public std::enable_shared_from_this<Dialer> {
 public:
  Dialer(std::shared_ptr<Stream> stream, std::shared_ptr<const Route> route, Stream::Done done)
      : stream_(std::move(stream)), route_(std::move(route)), done_(std::move(done)) {}

  void Start() {
    at_proxy_ = route_->proxy.has_value();
    const Url& first = at_proxy_ ? *route_->proxy : route_->server;
    stream_->Connect(first.host, first.port,
                     Then(at_proxy_ ? &Dialer::GreetProxy : &Dialer::SecureServer));
  }

 private:
  using Step = void (Dialer::*)();

  Stream::Done Then(Step step) {
    return [self = shared_from_this(), step](const absl::Status& status) {
      if (!status.ok()) return self->Fail(status);
      ((*self).*step)();
    };
  }

  void Fail(const absl::Status& status) {
    if (!at_proxy_) return done_(status);
    done_({status.code(),
           absl::StrCat("proxy ", route_->proxy->Authority(), ": ", status.message())});
  }

  // Whether `size` bytes have arrived. If not, `step` runs again when more have.
  bool Await(std::size_t size, Step step) {
    if (stream_->input().size() >= size) return true;
    stream_->ReadMore(Then(step));
    return false;
  }

  void GreetProxy() {
    const Url& proxy = *route_->proxy;
    if (proxy.scheme == Scheme::kHttp) return RequestTunnel();
    if (proxy.scheme == Scheme::kHttps) {
      return stream_->StartTls(route_->proxy_tls, proxy.host, Then(&Dialer::RequestTunnel));
    }
    std::string methods{kSocksAnonymous};
    if (!proxy.user.empty()) methods += kSocksPassword;
    stream_->Write(kSocksVersion + LengthPrefixed(methods), Then(&Dialer::ReadSocksMethod));
  }

  void RequestTunnel() {
    const Url& proxy = *route_->proxy;
    std::string head =
        fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", route_->server.Authority());
    if (!proxy.user.empty()) {
      absl::StrAppend(&head, "Proxy-Authorization: Basic ",
                      absl::Base64Escape(proxy.user + ":" + proxy.password), "\r\n");
    }
    parser_.emplace([this](const ResponseHead& reply) { tunnel_status_ = reply.status; },
                    [](std::string_view) {}, /*head_only=*/true);
    stream_->Write(head + "\r\n", Then(&Dialer::ReadTunnelReply));
  }

  void ReadTunnelReply() {
    const absl::StatusOr<std::size_t> used = parser_->Feed(stream_->input());
    if (!used.ok()) return Fail(used.status());
    stream_->Consume(*used);
    if (!parser_->done()) return stream_->ReadMore(Then(&Dialer::ReadTunnelReply));
    if (tunnel_status_ / 100 != 2) {
      return Fail(absl::UnavailableError(absl::StrCat("CONNECT got HTTP ", tunnel_status_)));
    }
    SecureServer();
  }

  void ReadSocksMethod() {
    if (!Await(2, &Dialer::ReadSocksMethod)) return;
    const Url& proxy = *route_->proxy;
    if (stream_->input()[0] != kSocksVersion) return Fail(absl::UnavailableError("not SOCKS5"));
    const char method = stream_->input()[1];
    stream_->Consume(2);
    if (method == kSocksAnonymous) return RequestSocksTunnel();
    if (method != kSocksPassword || proxy.user.empty()) {
      return Fail(absl::UnavailableError("it wants a login that the proxy URL does not give"));
    }
    stream_->Write(
        kSocksPasswordVersion + LengthPrefixed(proxy.user) + LengthPrefixed(proxy.password),
        Then(&Dialer::ReadSocksLogin));
  }

  void ReadSocksLogin() {
    if (!Await(2, &Dialer::ReadSocksLogin)) return;
    if (stream_->input()[1] != 0) return Fail(absl::UnavailableError("it refused the login"));
    stream_->Consume(2);
    RequestSocksTunnel();
  }

  void RequestSocksTunnel() {
    const Url& server = route_->server;
    const std::string address = AddressBytes(server.host);
    std::string request{kSocksVersion, kSocksConnect, 0};
    request += address.empty() ? kSocksName + LengthPrefixed(server.host)
                               : (address.size() == 4 ? kSocksIpv4 : kSocksIpv6) + address;
    request += {static_cast<char>(server.port >> 8), static_cast<char>(server.port & 0xff)};
    stream_->Write(std::move(request), Then(&Dialer::ReadSocksReply));
  }

  // Version, result, a reserved byte, the address's kind, the address, and a port.
  void ReadSocksReply() {
    if (!Await(5, &Dialer::ReadSocksReply)) return;
    const std::string_view reply = stream_->input();
    if (reply[1] != 0) {
      return Fail(absl::UnavailableError(absl::StrCat("it cannot reach the server: SOCKS5 error ",
                                                      static_cast<unsigned char>(reply[1]) + 0)));
    }
    std::size_t address_size = reply[3] == kSocksIpv6 ? 16 : 4;
    if (reply[3] == kSocksName) address_size = 1 + static_cast<unsigned char>(reply[4]);
    if (!Await(6 + address_size, &Dialer::ReadSocksReply)) return;
    stream_->Consume(6 + address_size);
    SecureServer();
  }

  void SecureServer() {
    // Anything here would later pass for the server's reply, without its TLS.
    if (!stream_->input().empty()) return Fail(absl::UnavailableError("it sent unasked data"));
    at_proxy_ = false;
    if (!route_->tls) return done_(absl::OkStatus());
    stream_->StartTls(route_->tls, route_->tls_name, std::move(done_));
  }

  std::shared_ptr<Stream> stream_;
  std::shared_ptr<const Route> route_;
  Stream::Done done_;
  bool at_proxy_ = false;
  std::optional<ReplyParser> parser_;
  int tunnel_status_ = 0;
};

absl::Status AddProxy(const std::string& text, Route& route) {
  absl::StatusOr<Url> proxy = ParseUrl(text);
  if (!proxy.ok()) {
    return absl::InvalidArgumentError(absl::StrCat("proxy: ", proxy.status().message()));
  }
  if (proxy->scheme == Scheme::kSocks5 &&
      std::max(proxy->user.size(), proxy->password.size()) > 255) {
    return absl::InvalidArgumentError("proxy: a SOCKS5 user or password is over 255 bytes");
  }
  if (proxy->scheme == Scheme::kHttps) {
    absl::StatusOr<TlsContext> tls = MakeTlsContext({});
    if (!tls.ok()) return tls.status();
    route.proxy_tls = *std::move(tls);
  }
  route.proxy = *std::move(proxy);
  return absl::OkStatus();
}

absl::Status AddImpersonation(const Impersonation& as, Route& route) {
  bool plain = true;
  const auto add = [&](const std::string& name, const std::string& value) {
    plain = plain && std::ranges::none_of(value, absl::ascii_iscntrl);
    absl::StrAppend(&route.impersonation_headers, "Impersonate-", name, ": ", value, "\r\n");
  };
  if (!as.uid.empty()) add("Uid", as.uid);
  for (const std::string& group : as.groups) add("Group", group);
  for (const auto& [key, values] : as.extra) {
    for (const std::string& value : values) add("Extra-" + text::PercentEncode(key), value);
  }
  if (as.user.empty() && route.impersonation_headers.empty()) return absl::OkStatus();
  // The server would take a blank user for none, and act with the login's own rights.
  if (absl::StripAsciiWhitespace(as.user).empty()) {
    return absl::InvalidArgumentError("impersonation needs a user (as)");
  }
  add("User", as.user);
  return plain ? absl::OkStatus()
               : absl::InvalidArgumentError("impersonation: a name holds a control character");
}

}  // namespace

absl::StatusOr<Route> MakeRoute(const ClusterConfig& cluster) {
  absl::StatusOr<Url> server = ParseUrl(cluster.server);
  if (!server.ok()) {
    return absl::InvalidArgumentError(absl::StrCat("server: ", server.status().message()));
  }
  if (server->scheme == Scheme::kSocks5) {
    return absl::InvalidArgumentError("server: the scheme must be https or http");
  }
  if (!server->user.empty() || !server->password.empty()) {
    return absl::InvalidArgumentError("server: a user or password in the URL is not supported");
  }
  if (!IsVisibleAscii(cluster.tls_server_name) || cluster.tls_server_name.size() > 255) {
    return absl::InvalidArgumentError("tls-server-name is not a valid host name");
  }
  if (cluster.insecure_skip_tls_verify && !cluster.certificate_authority_pem.empty()) {
    return absl::InvalidArgumentError(
        "insecure-skip-tls-verify and a certificate authority exclude each other");
  }
  Route route{.server = *server,
              .tls_name = cluster.tls_server_name.empty() ? server->host : cluster.tls_server_name};
  if (server->scheme == Scheme::kHttps) {
    absl::StatusOr<TlsContext> tls =
        MakeTlsContext({cluster.certificate_authority_pem, cluster.client_certificate_pem,
                        cluster.client_key_pem, !cluster.insecure_skip_tls_verify});
    if (!tls.ok()) return tls.status();
    route.tls = *std::move(tls);
  }
  if (!cluster.proxy_url.empty()) {
    if (absl::Status status = AddProxy(cluster.proxy_url, route); !status.ok()) return status;
  }
  if (absl::Status status = AddImpersonation(cluster.impersonate, route); !status.ok())
    return status;
  return route;
}

void Dial(std::shared_ptr<Stream> stream, std::shared_ptr<const Route> route, Stream::Done done) {
  std::make_shared<Dialer>(std::move(stream), std::move(route), std::move(done))->Start();
}

}  // namespace nsctl::http
