#include "net/auth/credentials.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <csignal>

#include "connect/helpers.h"

namespace nsctl::test {
namespace {

// A real clock whose time a test can push forward.
class SkippingClock : public Clock {
 public:
  explicit SkippingClock(std::shared_ptr<Clock> real) : real_(std::move(real)) {}
  TimePoint Now() const override { return TimePoint() + elapsed; }
  WallTime WallNow() const override { return WallTime() + elapsed; }
  Handle Schedule(Duration delay, std::function<void()> callback) override {
    return real_->Schedule(delay, std::move(callback));
  }
  void Post(std::function<void()> callback) override { real_->Post(std::move(callback)); }

  Duration elapsed{};

 private:
  std::shared_ptr<Clock> real_;
};

class Credential : public testing::Test {
 protected:
  // The plugin runs `script` with the test's directory in $DIR.
  void UsePlugin(const std::string& script) {
    cluster_.exec = {.command = "sh", .args = {"-c", script}, .env = {{"DIR", directory_.path()}}};
  }

  void UseCountingPlugin() { UsePlugin(R"(printf x >>"$DIR/runs"; cat "$DIR/output")"); }
  std::size_t Runs() { return ReadFile(directory_.path() / "runs").size(); }

  void Issue(const boost::json::object& status) {
    directory_.Write("output", boost::json::serialize(boost::json::object{
                                   {"apiVersion", "client.authentication.k8s.io/v1"},
                                   {"kind", "ExecCredential"},
                                   {"status", status}}));
  }

  // The token that a request would carry `elapsed` after 1970, or the error.
  std::string TokenAt(Duration elapsed) {
    if (!credentials_) credentials_ = auth::Credentials::For(cluster_, clock_).value();
    clock_->elapsed = elapsed;
    if (const auto current = credentials_->Current()) return current->token;
    std::optional<std::string> token;
    const Handle renewal = credentials_->Renew([&](const auth::Credentials::Result& result) {
      token = result.ok() ? (*result)->token : result.status().ToString();
    });
    loop_->RunUntil([&] { return token.has_value(); });
    return *token;
  }

  const TempDir directory_;
  const KeyPair keys_ = MakeLoopbackKeyPair();
  const ScriptedServer server_{[this](Peer& peer) {
    if (!peer.StartTls(keys_)) return;
    for (std::string request; !(request = peer.ReadRequest()).empty();) {
      const bool revoked = request.find("Bearer revoked") != std::string::npos;
      peer.Answer(peer.ClientName() + request, revoked ? 401 : 200);
    }
  }};
  ClusterConfig cluster_ = Trusting(server_, keys_);
  std::unique_ptr<EventLoop> loop_ = EventLoop::Open(cluster_).value();
  std::shared_ptr<SkippingClock> clock_ =
      std::make_shared<SkippingClock>(loop_->connection().clock);
  std::shared_ptr<auth::Credentials> credentials_;
};

TEST_F(Credential, ATokenFileRotatesAndTheLastGoodTokenIsKept) {
  using std::chrono::seconds;
  cluster_.bearer_token = "inline";
  cluster_.bearer_token_file = directory_.Write("token", "\xEF\xBB\xBFone\r\n");
  EXPECT_EQ(TokenAt(seconds(0)), "one");
  directory_.Write("token", "two");
  EXPECT_EQ(TokenAt(seconds(49)), "one");
  EXPECT_EQ(TokenAt(seconds(50)), "two");
  directory_.Write("token", "");
  EXPECT_EQ(TokenAt(seconds(100)), "two");
}

TEST_F(Credential, A401FailsThatRequestAndRenewsForTheNext) {
  cluster_.bearer_token_file = directory_.Write("token", "revoked");
  AdminClient client(cluster_);
  EXPECT_EQ(client.Send({.target = "/"}).status, 401);
  directory_.Write("token", "fresh");
  EXPECT_THAT(client.Send({.target = "/"}).body, HasSubstr("Bearer fresh\r\n"));
}

TEST_F(Credential, APluginRunsOnceForManyRequests) {
  UseCountingPlugin();
  Issue({{"token", "one"}, {"expirationTimestamp", "9999-12-31T23:59:59Z"}});
  AdminClient client(cluster_);
  for (const Reply& reply : client.SendAll(std::vector<Request>(40, {.target = "/"}))) {
    EXPECT_THAT(reply.body, HasSubstr("Bearer one\r\n"));
  }
  EXPECT_EQ(Runs(), 1U);
}

TEST_F(Credential, APluginRunsAgainAtExpiryAndAFailureIsBrieflyRemembered) {
  using std::chrono::seconds;
  UseCountingPlugin();
  Issue({{"token", "one"}, {"expirationTimestamp", "1970-01-01T00:01:00Z"}});
  EXPECT_EQ(TokenAt(seconds(0)), "one");
  Issue({});
  EXPECT_EQ(TokenAt(seconds(59)), "one");
  EXPECT_THAT(TokenAt(seconds(60)), HasSubstr("neither"));
  Issue({{"token", "two"}});
  EXPECT_THAT(TokenAt(seconds(60)), HasSubstr("neither"));
  EXPECT_EQ(TokenAt(seconds(61)), "two");
  EXPECT_EQ(Runs(), 3U);
}

TEST_F(Credential, ANewCertificateFromAPluginGetsNewConnections) {
  UseCountingPlugin();
  AdminClient client(cluster_);
  for (const std::string name : {"first", "second"}) {
    const KeyPair issued = MakeKeyPair(name, "DNS:client.test");
    Issue({{"clientCertificateData", issued.certificate_pem},
           {"clientKeyData", issued.key_pem},
           {"expirationTimestamp", "2001-01-01T00:00:00Z"}});
    EXPECT_THAT(client.Send({.target = "/"}).body, StartsWith(name));
  }
}

TEST_F(Credential, APluginIsToldAboutTheCluster) {
  UsePlugin(R"(printf %s "$KUBERNETES_EXEC_INFO" >"$DIR/info"; cat - "$DIR/output")");
  cluster_.exec->provide_cluster_info = true;
  cluster_.exec->cluster_config_json = R"({"audience":"shop"})";
  Issue({{"token", "one"}});
  ASSERT_TRUE(GetOnce(cluster_).ok());
  const boost::json::value info = boost::json::parse(ReadFile(directory_.path() / "info"));
  EXPECT_EQ(StringAt(info, "/kind"), "ExecCredential");
  EXPECT_EQ(StringAt(info, "/spec/cluster/server"), cluster_.server);
  EXPECT_EQ(StringAt(info, "/spec/cluster/config/audience"), "shop");
  EXPECT_EQ(info.at_pointer("/spec/interactive"), false);
}

TEST_F(Credential, ABrokenPluginIsNamedAndItsOutputIsNotQuoted) {
  const auto expect_failure = [&](const char* cause) {
    EXPECT_THAT(GetOnce(cluster_).error.ToString(),
                AllOf(StartsWith("UNAUTHENTICATED: exec plugin"), HasSubstr(cause),
                      Not(HasSubstr("secret"))));
  };
  for (const auto& [script, cause] : {std::pair{"echo secret; exit 3", "exited with status 3"},
                                      {"echo secret", "not JSON"},
                                      {"echo '[\"secret\"]'", "not an ExecCredential"},
                                      {"exec yes secret", "over the limit"}}) {
    UsePlugin(script);
    expect_failure(cause);
  }
  UseCountingPlugin();
  Issue({{"clientCertificateData", "secret"}, {"clientKeyData", "secret"}});
  expect_failure("not a usable PEM");
  Issue({{"token", "secret"}, {"expirationTimestamp", "soon"}});
  expect_failure("RFC 3339");
  UsePlugin("exec sleep 600");
  cluster_.exec->timeout = std::chrono::milliseconds(20);
  expect_failure("did not finish in time");
  cluster_.exec = {.command = directory_.path() / "absent", .install_hint = "Install\n  it."};
  expect_failure("command not found. Install it.");
  EXPECT_EQ(server_.accepted(), 0);
}

TEST_F(Credential, OnlyTheFirstLoginMayOutlastARequestsTimeout) {
  UsePlugin(
      R"(until [ -e "$DIR/output" ]; do sleep 0.05; done; cat "$DIR/output"; rm "$DIR/output")");
  AdminClient client(cluster_);
  const Request hasty{.target = "/", .timeout = std::chrono::milliseconds(200)};
  bool logged_in = false;
  const Handle login = client.loop().connection().clock->Schedule(2 * hasty.timeout, [&] {
    logged_in = true;
    Issue({{"token", "one"}, {"expirationTimestamp", "2001-01-01T00:00:00Z"}});
  });
  // On a busy machine it may still time out, later.
  EXPECT_THAT(client.Send(hasty).error.ToString(), Not(HasSubstr("credential")));
  EXPECT_TRUE(logged_in);
  EXPECT_THAT(client.Send(hasty).error.ToString(), HasSubstr("timed out waiting for a credential"));
}

TEST_F(Credential, AHungPluginBlocksNeitherTheStrandNorShutdown) {
  UsePlugin(R"(echo $$ >"$DIR/new"; mv "$DIR/new" "$DIR/pid"; exec sleep 600)");
  const std::filesystem::path pid_file = directory_.path() / "pid";
  {
    AdminClient client(cluster_);
    const Connection& connection = client.loop().connection();
    const Handle request =
        SendAsync(*connection.transport, {.target = "/"}, [](const Reply&) { FAIL(); });
    bool ran = false;
    connection.clock->Post([&] { ran = true; });
    client.loop().RunUntil([&] { return ran; });
    ASSERT_TRUE(WaitFor([&] { return std::filesystem::exists(pid_file); }));
  }
  EXPECT_NE(kill(std::stoi(ReadFile(pid_file)), 0), 0);
}

}  // namespace
}  // namespace nsctl::test
