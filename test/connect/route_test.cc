// TLS and proxies. A scripted proxy plays the server too, so no name is ever resolved.
#include <openssl/err.h>

#include "connect/helpers.h"
#include "net/http/url.h"
#include "support/process.h"

namespace nsctl::test {
namespace {

using namespace std::string_literals;

TEST(Tls, NeedsBothTheChainAndTheName) {
  const KeyPair keys = MakeKeyPair("localhost", "DNS:api.test");
  const ScriptedServer server([&](Peer& peer) {
    if (!peer.StartTls(keys)) return;
    const std::string request = peer.ReadRequest();
    peer.Answer(peer.RequestedServerName() + " " + request);
  });
  ClusterConfig cluster = Trusting(server, keys);
  cluster.bearer_token = "t0ken";
  const auto expect_refusal = [&](const char* cause) {
    EXPECT_THAT(GetOnce(cluster).error.ToString(),
                AllOf(StartsWith("FAILED_PRECONDITION"), HasSubstr(cause)));
  };
  expect_refusal("IP address mismatch");
  cluster.tls_server_name = "localhost";
  expect_refusal("hostname mismatch");
  cluster.tls_server_name = "api.test";
  EXPECT_THAT(GetOnce(cluster).body,
              AllOf(StartsWith("api.test GET"), HasSubstr("Authorization: Bearer t0ken\r\n")));
  cluster.certificate_authority_pem = MakeKeyPair("other", "DNS:api.test").certificate_pem;
  expect_refusal("self-signed");
  cluster.certificate_authority_pem.clear();
  expect_refusal("self-signed");
  cluster.insecure_skip_tls_verify = true;
  EXPECT_TRUE(GetOnce(cluster).ok());
}

TEST(Tls, FindsTheRightOneOfTwoAuthoritiesWithOneName) {
  const KeyPair old_authority = MakeKeyPair("authority", "DNS:authority.test");
  const KeyPair new_authority = MakeKeyPair("authority", "DNS:authority.test");
  const KeyPair keys = MakeKeyPair("server", "IP:127.0.0.1", {.issuer = &new_authority});
  const ScriptedServer server(TlsEcho(keys));
  const auto error = [&](const std::string& bundle) {
    return GetOnce({server.Url("https"), bundle}).error;
  };
  EXPECT_EQ(error(old_authority.certificate_pem + new_authority.certificate_pem), absl::OkStatus());
  EXPECT_EQ(error(new_authority.certificate_pem + old_authority.certificate_pem), absl::OkStatus());
  EXPECT_EQ(error(keys.certificate_pem), absl::OkStatus());
  EXPECT_TRUE(absl::IsFailedPrecondition(error(old_authority.certificate_pem)));
}

TEST(Tls, ACertificateThatIsNoAuthorityVouchesForNobody) {
  const KeyPair authority = MakeKeyPair("authority", "DNS:authority.test");
  const KeyPair leaf = MakeKeyPair("leaf", "DNS:leaf.test", {.issuer = &authority});
  const ScriptedServer server(TlsEcho(MakeKeyPair("server", "IP:127.0.0.1", {.issuer = &leaf})));
  EXPECT_THAT(GetOnce({server.Url("https"), authority.certificate_pem + leaf.certificate_pem})
                  .error.ToString(),
              HasSubstr("invalid CA certificate"));
}

TEST(Tls, AWeakKeyIsRefusedWithTheCure) {
  const KeyPair weak = MakeKeyPair("authority", "DNS:authority.test", {.rsa_bits = 1024});
  const ScriptedServer server(TlsEcho(MakeKeyPair("server", "IP:127.0.0.1", {.issuer = &weak})));
  EXPECT_THAT(GetOnce({server.Url("https"), weak.certificate_pem}).error.ToString(),
              AllOf(HasSubstr("CA certificate key too weak"), HasSubstr("have it reissued")));
  EXPECT_THAT(EventLoop::Open({server.Url("https"), "", "", weak.certificate_pem, weak.key_pem})
                  .status()
                  .ToString(),
              HasSubstr("have it reissued"));
}

TEST(Tls, PresentsTheClientCertificateToANamedHost) {
  if (RunCommand({"getent", "ahosts", "localhost"}).exit_code != 0) {
    GTEST_SKIP() << "localhost does not resolve here, as in a root with no /etc/hosts";
  }
  const KeyPair keys = MakeLoopbackKeyPair();
  const KeyPair client = MakeKeyPair("operator", "DNS:operator.test");
  const ScriptedServer server([&](Peer& peer) {
    if (peer.StartTls(keys) && !peer.ReadRequest().empty()) peer.Answer(peer.ClientName());
  });
  EXPECT_EQ(GetOnce({.server = "https://localhost:" + std::to_string(server.port()),
                     .certificate_authority_pem = keys.certificate_pem,
                     .client_certificate_pem = client.certificate_pem,
                     .client_key_pem = client.key_pem})
                .body,
            "operator");
}

TEST(Tls, AServerThatHangsUpOrSpeaksPlainHttpFailsTheHandshakeAndLeavesNoErrorBehind) {
  for (const std::string answer : {"", "HTTP/1.1 400 Bad Request\r\n\r\n"}) {
    const ScriptedServer server([&](Peer& peer) {
      peer.Read(1);
      peer.Write(answer);
    });
    const ClusterConfig cluster = Trusting(server, MakeLoopbackKeyPair());
    EXPECT_THAT(GetOnce(cluster).error.ToString(),
                AllOf(StartsWith("UNAVAILABLE"), HasSubstr("TLS handshake failed: ")));
    EXPECT_EQ(ERR_peek_error(), 0U);
  }
}

TEST(Tls, ReachesAnIpv6Address) {
  const KeyPair keys = MakeKeyPair("server", "IP:::1");
  const ScriptedServer server(TlsEcho(keys), /*ipv6=*/true);
  if (server.port() == 0) GTEST_SKIP() << "this machine has no IPv6 loopback";
  const std::string authority = "[::1]:" + std::to_string(server.port());
  EXPECT_THAT(GetOnce({"https://" + authority, keys.certificate_pem}).body,
              HasSubstr("Host: " + authority + "\r\n"));
}

TEST(ClusterConfig, IsCheckedBeforeAnythingIsDialled) {
  const KeyPair keys = MakeLoopbackKeyPair();
  const std::string server = "https://127.0.0.1:1";
  const std::vector<std::pair<ClusterConfig, std::string>> cases = {
      {{}, "needs a scheme"},
      {{"ftp://a.test"}, "\"ftp\" is not supported"},
      {{"socks5://a.test"}, "https or http"},
      {{"https://"}, "host is missing"},
      {{"https://::1:6443"}, "in brackets"},
      {{"https://[::1"}, "IPv6"},
      {{"https://a.test:65536"}, "port"},
      {{"https://a.test:99999"}, "port"},
      {{"https://a.test:1x"}, "port"},
      {{"https://a.test/\r\n"}, "control"},
      {{"https://me:secret@a.test"}, "password in the URL"},
      {{server, "junk"}, "no PEM certificate"},
      {{.server = server, .bearer_token = "secret\nsecret"}, "line break"},
      {{.server = server, .client_key_pem = keys.key_pem}, "together"},
      {{server, "", "", keys.certificate_pem, "secret"}, "unencrypted PEM"},
      {{server, "", "", keys.certificate_pem, MakeLoopbackKeyPair().key_pem}, "does not match"},
      {{.server = server, .max_connections = 0}, "max_connections"},
      {{.server = server, .exec = ExecPlugin{}}, "command is missing"},
      {{.server = server, .proxy_url = "socks4://me:secret@a.test"}, "proxy: scheme"},
  };
  for (const auto& [cluster, cause] : cases) {
    EXPECT_THAT(EventLoop::Open(cluster).status().ToString(),
                AllOf(HasSubstr(cause), Not(HasSubstr("secret"))));
  }
}

TEST(Url, AHostMayBeginLikeAnAddressAndAPasswordMayHoldAnAtSign) {
  const http::Url url = http::ParseUrl("https://me:p@ss@10.0.0.1.example.test:6443/k8s/").value();
  EXPECT_EQ(url.password, "p@ss");
  EXPECT_EQ(url.Authority() + url.path, "10.0.0.1.example.test:6443/k8s");
}

class Proxy : public testing::Test {
 protected:
  Reply GetThrough(const ScriptedServer& proxy, const std::string& scheme,
                   const std::string& login = "") {
    return GetOnce(
        {.server = "https://api.test:6443",
         .certificate_authority_pem = keys_.certificate_pem,
         .bearer_token = "t0ken",
         .proxy_url = scheme + "://" + login + "127.0.0.1:" + std::to_string(proxy.port())});
  }

  const KeyPair keys_ = MakeKeyPair("server", "DNS:api.test");
};

TEST_F(Proxy, HttpGetsItsLoginAndNeverTheToken) {
  const ScriptedServer proxy([&](Peer& peer) {
    EXPECT_EQ(peer.ReadRequest(),
              "CONNECT api.test:6443 HTTP/1.1\r\nHost: api.test:6443\r\n"
              "Proxy-Authorization: Basic bWU6cEBzcw==\r\n\r\n");
    peer.Write("HTTP/1.1 200 Connection established\r\n\r\n");
    TlsEcho(keys_)(peer);
  });
  EXPECT_THAT(GetThrough(proxy, "http", "me:p%40ss@").body,
              AllOf(HasSubstr("t0ken"), Not(HasSubstr("Proxy"))));
}

TEST_F(Proxy, HttpsIsVerifiedAgainstTheSystemStore) {
  const KeyPair proxy_keys = MakeLoopbackKeyPair();
  const ScriptedServer proxy([&](Peer& peer) {
    if (!peer.StartTls(proxy_keys)) return;
    peer.ReadRequest();
    peer.Write("HTTP/1.1 200 OK\r\n\r\n");
    TlsEcho(keys_)(peer);
  });
  EXPECT_THAT(GetThrough(proxy, "https").error.ToString(),
              AllOf(HasSubstr("proxy 127.0.0.1"), HasSubstr("certificate was refused")));
  const TempDir directory;
  const ScopedVariable store("SSL_CERT_FILE",
                             directory.Write("store.pem", proxy_keys.certificate_pem).c_str());
  EXPECT_THAT(GetThrough(proxy, "https").body, HasSubstr("t0ken"));
}

TEST_F(Proxy, Socks5LogsInAndResolvesTheName) {
  const ScriptedServer proxy([&](Peer& peer) {
    EXPECT_EQ(peer.Read(4), "\5\2\0\2"s);
    peer.Write("\5\2");
    EXPECT_EQ(peer.Read(7), "\1\2me\2pw");
    peer.Write("\1\0"s);
    EXPECT_EQ(peer.Read(15), "\5\1\0\3\10api.test\x19\x2b"s);
    peer.Write("\5\0\0\3\2xy\0\0"s);
    TlsEcho(keys_)(peer);
  });
  EXPECT_THAT(GetThrough(proxy, "socks5", "me:pw@").body, HasSubstr("t0ken"));
}

TEST_F(Proxy, ARefusalNamesTheProxyAndNotItsPassword) {
  const ScriptedServer proxy([](Peer& peer) {
    peer.Read(1);
    peer.Answer("", 407);
    peer.ReadRequest();
  });
  EXPECT_THAT(GetThrough(proxy, "http", "me:secret@").error.ToString(),
              AllOf(HasSubstr("proxy 127.0.0.1"), HasSubstr("407"), Not(HasSubstr("secret"))));
  EXPECT_THAT(GetThrough(proxy, "socks5").error.ToString(), HasSubstr("not SOCKS5"));
}

// The parameter says whether the server's TLS runs inside a proxy's.
class TlsStream : public testing::TestWithParam<bool> {
 protected:
  Reply Exchange(const Request& request, const ScriptedServer::Script& script) {
    const KeyPair keys = MakeLoopbackKeyPair();
    const ScriptedServer server([&](Peer& peer) {
      if (GetParam()) {
        ASSERT_TRUE(peer.StartTls(keys));
        peer.ReadRequest();
        peer.Write("HTTP/1.1 200 OK\r\n\r\n");
      }
      ASSERT_TRUE(peer.StartTls(keys));
      script(peer);
    });
    const TempDir directory;
    const ScopedVariable store("SSL_CERT_FILE",
                               directory.Write("store.pem", keys.certificate_pem).c_str());
    ClusterConfig cluster = Trusting(server, keys);
    if (GetParam()) cluster.proxy_url = server.Url("https");
    return AdminClient(cluster).Send(request);
  }
};

TEST_P(TlsStream, CarriesMoreThanTheSocketHoldsInBothDirections) {
  std::string body;
  for (int i = 0; body.size() < (16U << 20); ++i) body += std::to_string(i);
  const Reply reply = Exchange({.method = Method::kPut, .target = "/", .body = body},
                               [](Peer& peer) { peer.Answer(peer.ReadRequest()); });
  EXPECT_TRUE(reply.body.ends_with(body)) << reply.error;
}

TEST_P(TlsStream, AReplyWithNoLengthIsWholeOnlyIfTheServerItselfEndsIt) {
  const auto reply_and = [this](bool is_cut) {
    return Exchange({.target = "/"}, [is_cut](Peer& peer) {
      peer.ReadRequest();
      peer.Write("HTTP/1.0 200 OK\r\n\r\nuntil close");
      if (is_cut) peer.OmitCloseNotify();
    });
  };
  const Reply whole = reply_and(/*is_cut=*/false);
  EXPECT_TRUE(whole.ok()) << whole.error;
  EXPECT_EQ(whole.body, "until close");
  EXPECT_THAT(reply_and(/*is_cut=*/true).error.ToString(),
              AllOf(StartsWith("UNAVAILABLE"), HasSubstr("was cut")));
}

INSTANTIATE_TEST_SUITE_P(Proxied, TlsStream, testing::Bool());

}  // namespace
}  // namespace nsctl::test
