// The harness judges the other suites, so it must be able to find fault.
#include <gmock/gmock.h>

#include <atomic>
#include <csignal>
#include <set>
#include <stdexcept>

#include "support/cluster_test.h"
#include "support/https_mock.h"

namespace nsctl::test {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::IsSupersetOf;

TEST(ChildProcess, GetsInputAndEnvironmentAndReportsItsEnd) {
  const CommandResult result = RunCommand({"sh", "-c", "cat; echo $WORD >&2; exit 3"},
                                          {.environment = {"WORD=err"}, .input = "out"});
  EXPECT_EQ(result.exit_code, 3);
  EXPECT_EQ(result.out, "out");
  EXPECT_EQ(result.err, "err\n");

  Process sleeper({"sh", "-c", "echo up; exec sleep 600"});
  ASSERT_TRUE(sleeper.WaitForOutput("up"));
  sleeper.Signal(SIGTERM);
  EXPECT_EQ(sleeper.Wait(), 128 + SIGTERM);
}

TEST(FreePorts, NoneIsGivenAgainWhileItsServerMayBeStarting) {
  std::set<int> ports;
  for (int i = 0; i < 250; ++i) EXPECT_TRUE(ports.insert(FreePort()).second);
}

TEST(AdminClient, WaitsForAdmissionToSeeAReusedNameButNotForOtherRefusals) {
  std::atomic<int> requests = 0;
  const HttpsMock mock([&](const MockRequest& request) {
    const int count = ++requests;
    if (request.path.find("/reused/") == std::string::npos) return MockReply{.status = 403};
    if (count == 3) return MockReply{.status = 201, .body = "{}"};
    return MockReply{.status = 403,
                     .body = R"({"details": {"causes": [{"reason": "NamespaceTerminating"}]}})"};
  });
  AdminClient client({.server = "https://127.0.0.1:" + std::to_string(mock.port()),
                      .certificate_authority_pem = mock.certificate_pem()});

  client.Create(CustomObject("example.com", "Widget", "reused", "blue"));
  EXPECT_EQ(requests, 3);
  EXPECT_THROW(client.Create(CustomObject("example.com", "Widget", "closed", "blue")),
               std::runtime_error);
  EXPECT_EQ(requests, 4);
}

using Harness = ClusterTest;

TEST_F(Harness, FindsWhatAForcedFinalizeLeaksEvenAfterARestart) {
  const std::string ns = UniqueName("forced");
  admin().CreateE2eNamespaces({ns});
  admin().InstallCrds({Crd("example.com", "Widget")});
  admin().Create(CustomObject("example.com", "Widget", ns, "blue"));
  admin().DeleteNamespaces({ns});
  admin().Put(Namespace(ns).path() + "/finalize", Namespace(ns).body);
  ASSERT_TRUE(admin().WaitUntilGone({ns}));

  plane().KillApiserver();
  EXPECT_THROW(ObjectsIn(admin(), {ns}), std::runtime_error);
  plane().StartApiserver();
  admin().InstallCrds({Crd("example.com", "Gadget")});
  EXPECT_THAT(ObjectsIn(admin(), {ns}), IsSupersetOf({ns + "/pods/pod-1", ns + "/events/event-4",
                                                      ns + "/widgets.example.com/blue"}));
}

TEST_F(Harness, StockControllerEmptiesANamespaceAndItsRequestsAreCounted) {
  if (!FindTool("kube-controller-manager")) GTEST_SKIP() << "no kube-controller-manager";
  const auto manager = plane().StartControllerManager();
  const std::string ns = UniqueName("stock");
  admin().CreateE2eNamespaces({ns});
  admin().DeleteNamespaces({ns});
  ASSERT_TRUE(admin().WaitUntilGone({ns}));
  EXPECT_THAT(ObjectsIn(admin(), {ns}), IsEmpty());

  std::vector<std::string> verbs;
  for (const auto& event : plane().AuditEvents()) verbs.push_back(StringAt(event, "/verb"));
  EXPECT_THAT(verbs, Contains("deletecollection"));

  if (plane().minor_version() < 20) return;
  manager->Kill();
  AdminClient controller(plane().Config(Account::kController));
  const std::int64_t before = plane().ControllerRequests();
  controller.Get("/api/v1/namespaces/default");
  EXPECT_EQ(controller.Send(Method::kPost, "/api/v1/namespaces", Namespace("no").body).status, 403);
  EXPECT_EQ(plane().ControllerRequests() - before, 2);
}

TEST_F(Harness, ApiserverReachesAMockThatStopsAndReturns) {
  HttpsMock mock([](const MockRequest& request) {
    if (!request.path.starts_with("/apis/mock.example.com/v1")) return MockReply{.status = 404};
    return MockReply{.body = R"({"groupVersion": "mock.example.com/v1", "resources": []})"};
  });
  const Object api = ApiService("mock.example.com", "v1", "default", "mock", mock.port());
  admin().CreateAll({LoopbackService("default", "mock"), api});
  const auto reachable = [] {
    return admin().Send(Method::kGet, "/apis/mock.example.com/v1").ok();
  };
  EXPECT_TRUE(WaitFor(reachable));
  mock.Stop();
  EXPECT_FALSE(reachable());
  mock.Start();
  EXPECT_TRUE(WaitFor(reachable));
  admin().Delete(api.path());
  EXPECT_TRUE(WaitFor([] {
    return admin().Send(Method::kGet, "/apis").body.find("mock.example.com") == std::string::npos;
  }));
}

}  // namespace
}  // namespace nsctl::test
