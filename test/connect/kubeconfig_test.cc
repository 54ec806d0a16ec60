#include <fmt/format.h>

#include <list>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "connect/helpers.h"
#include "nsctl/blocking.h"

namespace nsctl::test {
namespace {

// Line 2 is the cluster, and line 3 the user.
std::string OneContext(const std::string& cluster, const std::string& user = "") {
  return fmt::format(
      "current-context: x\n"
      "clusters: [{{name: c, cluster: {{{}}}}}]\n"
      "users: [{{name: u, user: {{{}}}}}]\n"
      "contexts: [{{name: x, context: {{cluster: c, user: u}}}}]\n",
      cluster, user);
}

std::string OidcUser(std::int64_t expiry) {
  return "auth-provider: {name: oidc, config: {id-token: secret." +
         absl::WebSafeBase64Escape(fmt::format(R"({{"exp":{}}})", expiry)) + ".signature}}";
}

class Kubeconfig : public testing::Test {
 protected:
  Kubeconfig() {
    for (const char* name : {"KUBECONFIG", "KUBERC", "KUBECTL_KUBERC", "KUBERNETES_SERVICE_HOST",
                             "KUBERNETES_SERVICE_PORT", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY",
                             "http_proxy", "NO_PROXY", "no_proxy"}) {
      variables_.emplace_back(name, nullptr);
    }
    variables_.emplace_back("HOME", directory_.path().c_str());
  }

  absl::StatusOr<ClusterConfig> Load(const std::string& content) {
    return LoadKubeconfig({.path = directory_.Write("config", content)});
  }

  absl::StatusOr<ClusterConfig> LoadDefault(const std::string& context = "") {
    return LoadKubeconfig({.context = context, .service_account_directory = directory_.path()});
  }

  const TempDir directory_;
  const KeyPair keys_ = MakeLoopbackKeyPair();
  std::list<ScopedVariable> variables_;
};

TEST_F(Kubeconfig, ReadsTheSameHoweverItWasSaved) {
  const std::string clean =
      "# a comment\ncurrent-context: x\nclusters:\n- name: c\n  cluster:\n"
      "    server: https://a.test # another\nusers:\n- name: u\n  user:\n    token: |\n      t0\n"
      "contexts:\n- name: x\n  context:\n    cluster: c\n    user: u\n";
  std::string utf16 = "\xFF\xFE";
  for (const char c : absl::StrReplaceAll(clean, {{"\n", "\r\n"}})) utf16 += {c, '\0'};
  const std::string json =
      "{\n\t\"current-context\":\"x\",\n\t\"clusters\": [\n\t\t{\"name\":\"c\",\"cluster\":"
      R"({"server":"https:\/\/a.test"}}],"users":[{"name":"u","user":{"token":"t\u0030",)"
      R"("exec":null}}],"contexts":[{"name":"x","context":{"cluster":"c","user":"u"}}]})";
  for (const std::string& content :
       {clean, "---\n" + clean + "---\n", clean + "---\ncurrent-context: y\n", utf16, json,
        absl::StrReplaceAll(clean, {{"\n", "\r"}}),
        "\xEF\xBB\xBF" + absl::StrReplaceAll(clean, {{"\n", "\r\n"}}),
        "base: &b {server: 'https://a.test', token: old}\n" +
            OneContext("<<: *b", "<<: [*b], token: t0")}) {
    const auto cluster = Load(content);
    ASSERT_TRUE(cluster.ok()) << cluster.status() << "\n" << content;
    EXPECT_EQ(cluster->server, "https://a.test");
    EXPECT_EQ(cluster->bearer_token, "t0");
  }
}

TEST_F(Kubeconfig, TheFirstFileToDefineANameWinsAndPathsFollowTheirFile) {
  const TempDir other;
  other.Write("ca.pem", keys_.certificate_pem);
  const auto first =
      directory_.Write("first",
                       "current-context: y\nusers: [{name: u, user: {token: first}}]\n"
                       "contexts: [{name: y, context: {cluster: c}}]");
  const auto second =
      other.Write("second", OneContext("server: 'https://a.test', certificate-authority: ca.pem",
                                       "token: second, tokenFile: unused"));
  const ScopedVariable list(
      "KUBECONFIG",
      fmt::format("{0}.absent::{0}:{1}:{0}", first.string(), second.string()).c_str());
  EXPECT_EQ(LoadDefault().value().bearer_token, "");
  const ClusterConfig cluster = LoadDefault("x").value();
  EXPECT_EQ(cluster.bearer_token, "first");
  EXPECT_EQ(cluster.bearer_token_file, "");
  EXPECT_EQ(cluster.certificate_authority_pem, keys_.certificate_pem);
  other.Write("second", "[");
  EXPECT_THAT(LoadDefault().status().ToString(), HasSubstr("second:1: not valid YAML"));
}

TEST_F(Kubeconfig, FallsBackToHomeAndThenToThePod) {
  EXPECT_THAT(LoadDefault().status().ToString(), HasSubstr("not running in a pod"));
  const ScopedVariable host("KUBERNETES_SERVICE_HOST", "::1");
  const ScopedVariable port("KUBERNETES_SERVICE_PORT", "443");
  EXPECT_THAT(LoadDefault().status().ToString(), HasSubstr("token: No such file"));
  directory_.Write("ca.crt", keys_.certificate_pem);
  const auto token = directory_.Write("token", "t");
  EXPECT_EQ(LoadDefault().value().server, "https://[::1]:443");
  EXPECT_EQ(LoadDefault().value().bearer_token_file, token);

  EXPECT_THAT(LoadDefault("prod").status().ToString(), HasSubstr("no context \"prod\""));
  EXPECT_THAT(Load("").status().ToString(), HasSubstr("no current-context"));
  EXPECT_TRUE(absl::IsNotFound(LoadKubeconfig({.path = directory_.path() / "absent"}).status()));

  std::filesystem::create_directory(directory_.path() / ".kube");
  directory_.Write(".kube/config", OneContext("server: 'https://home.test'"));
  EXPECT_EQ(LoadDefault().value().server, "https://home.test");
}

TEST_F(Kubeconfig, ReadsInlineCertificatesAndAnExecPlugin) {
  const auto cluster = Load(OneContext(
      "server: 'https://a.test', tls-server-name: b.test, extensions: [{name: "
      "client.authentication.k8s.io/exec, extension: {n: 1, s: '1', l: [true, x]}}]",
      "client-certificate-data: " + absl::Base64Escape(keys_.certificate_pem) +
          ", client-key-data: " + absl::Base64Escape(keys_.key_pem) +
          ", exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: bin/login, "
          "args: [a, 'b c'], env: [{name: K, value: v}], provideClusterInfo: true}"));
  ASSERT_TRUE(cluster.ok()) << cluster.status();
  EXPECT_EQ(cluster->client_key_pem, keys_.key_pem);
  EXPECT_EQ(cluster->tls_server_name, "b.test");
  EXPECT_EQ(cluster->exec->command, directory_.path() / "bin/login");
  EXPECT_THAT(cluster->exec->args, testing::ElementsAre("a", "b c"));
  EXPECT_EQ(cluster->exec->env.at("K"), "v");
  EXPECT_EQ(cluster->exec->cluster_config_json, R"({"n":1,"s":"1","l":[true,"x"]})");
}

TEST_F(Kubeconfig, AFaultGetsOneLineWithItsPlaceAndNoCredential) {
  const std::string server = "server: 'https://a.test'";
  const std::string exec = "exec: {command: x, apiVersion: client.authentication.k8s.io/";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"secret", ":1: expected a mapping"},
      {"kind: Pod", "not a kubeconfig"},
      {"clusters: secret", "clusters must be a list"},
      {"users: [{name: a}, {name: a}]", "user \"a\" is defined twice"},
      {"current-context: \"a\\nb\"", "no context \"a\\nb\""},
      {"current-context: x\ncontexts: [{name: x, context: {cluster: c}}]",
       ":2: there is no cluster"},
      {OneContext(""), ":2: the cluster has no server"},
      {OneContext(server + ", insecure-skip-tls-verify: maybe"), "true or false"},
      {OneContext(server + ", certificate-authority: absent"), "absent: No such file"},
      {OneContext(server + ", certificate-authority-data: '!'"), "not valid base64"},
      {OneContext(server + ", certificate-authority-data: YQ==, insecure-skip-tls-verify: true"),
       "exclude each other"},
      {OneContext(server, "client-key: a, client-key-data: YQ=="), ":3: client-key and"},
      {OneContext(server, "client-key: LS0tsecret"), "must name a file"},
      {OneContext(server, "token: [secret]"), "token must be text"},
      {OneContext(server, "tokenFile: absent"), "token file"},
      {OneContext(server, "password: secret"), "password is not supported"},
      {OneContext(server, "auth-provider: {name: gcp}"), "\"gcp\" is not supported"},
      {OneContext(server, OidcUser(1)), "has expired; run any kubectl command"},
      {"clusters:\n- name: c\n\tcluster: {}", "line 3 is indented with a tab"},
      {"current-context:\xc2\xa0x\nusers: []", "line 1 holds a no-break space"},
      {"current-context: x\ncontexts:\n- name: x\n\xc2\xa0 context: {}", "line 4 holds a no-break"},
      {OneContext(server, R"(as: "a\r\nX: y")"), "control character"},
      {OneContext(server, "as: ' '"), "needs a user"},
      {OneContext(server, "as-groups: [admins]"), "needs a user"},
      {OneContext(server, exec + "v1alpha1}"), "v1alpha1\" is not supported"},
      {OneContext(server, exec + "v1}"), "interactiveMode must be"},
  };
  for (const auto& [content, cause] : cases) {
    EXPECT_THAT(std::string(Load(content).status().message()),
                AllOf(StartsWith(directory_.path() / "config"), HasSubstr(cause),
                      Not(HasSubstr("secret")), Not(HasSubstr("\n"))));
  }
}

TEST_F(Kubeconfig, AnOidcProvidersValidIdTokenIsTheToken) {
  EXPECT_THAT(
      Load(OneContext("server: 'https://a.test'", OidcUser(99'999'999'999))).value().bearer_token,
      AllOf(StartsWith("secret."), EndsWith(".signature")));
}

TEST_F(Kubeconfig, CertificateFilesAreFollowedAfterA401UnlessTheHostPutInAnotherLogin) {
  const ScriptedServer server([&](Peer& peer) {
    if (!peer.StartTls(keys_)) return;
    while (!peer.ReadRequest().empty()) peer.Answer(peer.ClientName(), 401);
  });
  const KeyPair first = MakeKeyPair("first", "DNS:client.test");
  const KeyPair second = MakeKeyPair("second", "DNS:client.test");
  directory_.Write("crt", first.certificate_pem);
  directory_.Write("key", first.key_pem);
  ClusterConfig cluster =
      Load(OneContext("insecure-skip-tls-verify: true, server: '" + server.Url("https") + "'",
                      "client-certificate: crt, client-key: key"))
          .value();
  AdminClient client(cluster);
  const auto name = [&] { return client.Send({.target = "/"}).body; };
  EXPECT_EQ(name(), "first");
  directory_.Write("crt", second.certificate_pem);
  EXPECT_EQ(name(), "first");
  directory_.Write("key", second.key_pem);
  EXPECT_EQ(name(), "second");

  cluster.client_certificate_pem = cluster.client_key_pem = "";
  const Reply without = GetOnce(cluster);
  EXPECT_EQ(without.status, 401);
  EXPECT_EQ(without.body, "");
}

TEST_F(Kubeconfig, ProxyVariablesFollowGosRules) {
  const ScopedVariable proxy("https_proxy", "proxy.test:3128");
  const auto is_proxied = [&](const std::string& server, const char* no_proxy) {
    const ScopedVariable exceptions("NO_PROXY", no_proxy);
    return Load(OneContext("server: '" + server + "', insecure-skip-tls-verify: true"))
               .value()
               .proxy_url == "http://proxy.test:3128";
  };
  for (const char* entry : {"*", "a.b.test", "B.test", ".b.test", "*.test", "x, b.test:443"}) {
    EXPECT_FALSE(is_proxied("https://a.b.test", entry)) << entry;
  }
  for (const char* entry : {"", ",", ".a.b.test", "est", "b.test:80", "192.0.2.0/24"}) {
    EXPECT_TRUE(is_proxied("https://a.b.test", entry)) << entry;
  }
  EXPECT_FALSE(is_proxied("https://192.0.2.127", "192.0.2.0/25"));
  EXPECT_TRUE(is_proxied("https://192.0.2.128", "192.0.2.0/25"));
  EXPECT_FALSE(is_proxied("https://[2001:db8::1]", "2001:db8::/32"));
  EXPECT_FALSE(is_proxied("https://[2001:db8::1]", "[2001:db8:0::1]:443"));
  for (const char* server :
       {"https://localhost", "https://127.0.0.2", "https://[::1]", "http://a"}) {
    EXPECT_FALSE(is_proxied(server, "")) << server;
  }
  EXPECT_EQ(Load(OneContext("server: 'https://a.test', proxy-url: 'socks5://own.test'"))->proxy_url,
            "socks5://own.test");
}

TEST_F(Kubeconfig, AServerNeedsNoScheme) {
  EXPECT_EQ(Load(OneContext("server: 'localhost:8001'")).value().server, "http://localhost:8001");
  EXPECT_EQ(Load(OneContext("server: a.test, insecure-skip-tls-verify: true")).value().server,
            "https://a.test");
}

TEST_F(Kubeconfig, AnAuthorityThatIsReplacedIsTrustedInPlaceOfTheOld) {
  const std::array keys = {MakeKeyPair("old", "IP:127.0.0.1"), MakeKeyPair("new", "IP:127.0.0.1")};
  std::atomic<std::size_t> serving = 0;
  const ScriptedServer server([&](Peer& peer) {
    if (peer.StartTls(keys.at(serving)) && !peer.ReadRequest().empty()) peer.Answer("");
  });
  directory_.Write("ca.crt", keys[0].certificate_pem);
  AdminClient client(
      Load(OneContext("certificate-authority: ca.crt, server: " + server.Url("https"))).value());
  const auto connects = [&] { return client.Send({.target = "/"}).ok(); };
  directory_.Write("ca.crt", "half written");
  EXPECT_TRUE(connects());
  serving = 1;
  EXPECT_FALSE(connects());
  directory_.Write("ca.crt", keys[1].certificate_pem);
  EXPECT_TRUE(connects());
  serving = 0;
  EXPECT_FALSE(connects());
}

TEST_F(Kubeconfig, AKubercDecidesWhichPluginsMayRun) {
  const std::string exec = "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: sh}";
  const auto connects = [&](const std::string& user) {
    return EventLoop::Open(Load(OneContext("server: https://a.test", user)).value()).status();
  };
  const ScopedVariable path("PATH", "/bin");
  std::filesystem::create_directory(directory_.path() / ".kube");
  const std::string list = "credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: ";
  for (const auto& [policy, allowed] : std::map<std::string, bool>{
           {"aliases: []", true},
           {"credentialPluginPolicy: AllowAll", true},
           {list + "[{command: other}, {command: /bin/sh}]", true},
           {"\xEF\xBB\xBF# Mine\r\n" + list + "[{name: sh}]\r\n", true},
           {list + "[{command: /elsewhere/sh}]", false},
           {list + "[]", false},
           {"credentialPluginPolicy: denyall", false},
           {"credentialPluginPolicy: [", false},
           {"kind: Preference\n---\ncredentialPluginPolicy: DenyAll", false}}) {
    directory_.Write(".kube/kuberc", policy);
    EXPECT_EQ(connects(exec).ok(), allowed) << policy;
  }
  directory_.Write(".kube/kuberc", "credentialPluginPolicy: DenyAll");
  EXPECT_THAT(connects(exec).ToString(), HasSubstr(".kube/kuberc does not allow it"));
  EXPECT_TRUE(connects(exec + ", token: t").ok());
  const ScopedVariable off("KUBERC", "off");
  EXPECT_TRUE(connects(exec).ok());
}

}  // namespace
}  // namespace nsctl::test
