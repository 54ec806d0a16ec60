// What something in front of the apiserver answers proves nothing about an object.
#include "nsctl/delete.h"
#include "nsctl/explain.h"
#include "nsctl/orphans.h"
#include "nsctl/unstick.h"
#include "stuck/stuck_test.h"
#include "support/https_mock.h"

namespace nsctl::test {
namespace {

class Gateway : public StuckTest, public testing::WithParamInterface<MockReply> {
 protected:
  // Answers GETs of `path` itself, passes other reads and DELETEs on, and serves no watch.
  static HttpsMock::Handler Swallowing(const std::string& path) {
    return [path, reply = GetParam(),
            cluster = plane().Config(Account::kAdmin)](const MockRequest& request) -> MockReply {
      const bool reads = request.method == "GET";
      if (reads && request.path == path) return reply;
      if ((!reads && request.method != "DELETE") ||
          request.query.find("watch=") != std::string::npos) {
        return {.status = 502};
      }
      const Reply passed =
          AdminClient(cluster).Send({.method = reads ? Method::kGet : Method::kDelete,
                                     .target = request.path + "?" + request.query,
                                     .content_type = "application/json",
                                     .body = request.body});
      return {passed.status, passed.body};
    };
  }

  static ClusterConfig Through(const HttpsMock& gateway) {
    return {.server = "https://127.0.0.1:" + std::to_string(gateway.port()),
            .certificate_authority_pem = gateway.certificate_pem()};
  }
};

TEST_P(Gateway, DoesNotMakeANamespaceAbsent) {
  const std::string ns = NewNamespace();
  const Object held = ConfigMap(ns, "held").WithFinalizer(kHold);
  const std::string uid = StringAt(admin().Create(held), "/metadata/uid");
  const ClusterConfig direct = plane().Config(Account::kAdmin);
  const HttpsMock gateway(Swallowing(Namespace(ns).path()));
  const ClusterConfig cluster = Through(gateway);

  ASSERT_TRUE(Explain(cluster, {"default"}).ok());
  EXPECT_FALSE(Explain(cluster, {ns}).ok());
  EXPECT_FALSE(PlanDeletion(cluster, {.names = {ns}}).ok());
  EXPECT_EQ(DeleteOrphans(cluster, {{{"configmaps", ns, "held", uid}}}).value().at(0).result,
            Change::Result::kFailed);
  EXPECT_EQ(StringAt(admin().Get(held.path()), "/metadata/deletionTimestamp"), "");

  admin().Delete(held.path());
  admin().DeleteNamespaces({ns});
  const DeleteOptions impatient{.timeout = std::chrono::milliseconds(1500)};
  const auto changes =
      DeleteNamespaces(cluster, PlanDeletion(direct, {.names = {ns}}).value(), impatient).value();
  EXPECT_THAT(changes.at(0).result,
              testing::AnyOf(Change::Result::kPending, Change::Result::kFailed));
  const UnstickAudit audit = [](const UnstickRecord&) { return absl::OkStatus(); };
  const UnstickPlan plan = PlanUnstick(direct, {.names = {ns}}, {kHold}).value();
  EXPECT_EQ(Unstick(cluster, plan, audit).value().at(0).result, Change::Result::kFailed);
  const HttpsMock hiding_object(Swallowing(held.path()));
  EXPECT_EQ(Unstick(Through(hiding_object), plan, audit).value().at(0).result,
            Change::Result::kFailed);
}

INSTANTIATE_TEST_SUITE_P(Replies, Gateway,
                         testing::Values(MockReply{404, "<h1>no route</h1>", "text/html"},
                                         MockReply{200, "{}"}));

}  // namespace
}  // namespace nsctl::test
