#include <csignal>

#include "fake/rig.h"
#include "nsctl/fake/http_server.h"
#include "support/process.h"

namespace nsctl::fake {
namespace {

TEST(HttpServer, ServesPlainHttp) {
  const auto server = HttpServer::Start({}, {.tls = false}).value();
  server->With([](ApiServer& api) { Ok(api.CreateNamespace("shop")); });
  EXPECT_THAT(server->cluster().server, testing::StartsWith("http://127.0.0.1:"));
  EXPECT_TRUE(test::AdminClient(server->cluster()).Exists(kShop));
}

TEST(HttpServer, RefusesAWrongToken) {
  const auto server = HttpServer::Start().value();
  ClusterConfig cluster = server->cluster();
  cluster.bearer_token = "wrong";
  EXPECT_EQ(test::AdminClient(cluster).Send(Method::kGet, "/api").status, 401);
}

TEST(HttpServer, ACutBodyIsNoCompleteReply) {
  const auto server = HttpServer::Start({.faults = {.cut_body = 1}}).value();
  EXPECT_TRUE(
      absl::IsUnavailable(test::AdminClient(server->cluster()).Send(Method::kGet, "/api").error));
}

TEST(HttpServer, StopsWithAWatchOpen) {
  auto server = HttpServer::Start().value();
  test::AdminClient client(server->cluster());
  OpenWatch watch(client.loop().connection(), "/api/v1/namespaces?watch=1");
  client.loop().RunUntil([&] { return !watch.body.empty(); });
  server.reset();
  client.loop().RunUntil([&] { return watch.end.has_value(); });
  EXPECT_EQ(watch.end, absl::StatusCode::kUnavailable);
}

TEST(HttpServer, NamesAPortThatIsTaken) {
  const ListenConfig listen{.port = static_cast<std::uint16_t>(test::FreePort())};
  const auto first = HttpServer::Start({}, listen).value();
  EXPECT_THAT(HttpServer::Start({}, listen).status().ToString(),
              HasSubstr("cannot listen on 127.0.0.1:" + std::to_string(listen.port)));
}

TEST(Command, ServesUntilStoppedAndCanRunAgain) {
  const test::TempDir directory;
  const std::string path = directory.path() / "kubeconfig";
  for (const bool tls : {true, false}) {
    test::Process process({FAKEAPISERVER_PATH, "--write-kubeconfig=" + path, "--e2e-namespaces=2",
                           tls ? "--cost=two-core" : "--plain-http"});
    ASSERT_TRUE(process.WaitForOutput("serving on")) << process.Stderr();
    EXPECT_TRUE(test::AdminClient(LoadKubeconfig({.path = path}).value())
                    .Exists("/api/v1/namespaces/e2e-1"));
    process.Signal(SIGTERM);
    EXPECT_EQ(process.Wait(), 0);
  }
}

TEST(Command, KeepsAFileThatItDidNotWrite) {
  const test::TempDir directory;
  const std::string path = directory.Write("config", "apiVersion: v1\n");
  const test::CommandResult result =
      test::RunCommand({FAKEAPISERVER_PATH, "--write-kubeconfig=" + path});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, HasSubstr("fakeapiserver did not write it"));
  EXPECT_EQ(test::ReadFile(path), "apiVersion: v1\n");
}

TEST(Command, NamesAMissingFlag) {
  const test::CommandResult result = test::RunCommand({FAKEAPISERVER_PATH});
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_EQ(result.err, "fakeapiserver: --write-kubeconfig is required\n");
}

TEST(Command, CanRunTheControllerInside) {
  const test::TempDir directory;
  const std::string path = directory.path() / "kubeconfig";
  test::Process process(
      {FAKEAPISERVER_PATH, "--write-kubeconfig=" + path, "--e2e-namespaces=1", "--controller"});
  ASSERT_TRUE(process.WaitForOutput("serving on")) << process.Stderr();
  test::AdminClient client(LoadKubeconfig({.path = path}).value());
  client.DeleteNamespaces({"e2e-0"});
  EXPECT_TRUE(client.WaitUntilGone({"e2e-0"}));
  EXPECT_THAT(client.ListMetadata("/api/v1/pods"), IsEmpty());
  process.Signal(SIGTERM);
  EXPECT_EQ(process.Wait(), 0);
}

TEST(HttpServerConfig, AnUnusableFieldIsNamed) {
  EXPECT_EQ(HttpServer::Start({.faults = {.reset = 10}}).status(),
            absl::InvalidArgumentError("faults.reset must be from 0 to 1, not 10"));
}

}  // namespace
}  // namespace nsctl::fake
