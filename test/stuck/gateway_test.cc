// What something in front of the apiserver answers proves nothing about an object.
#include "nsctl/delete.h"
#include "nsctl/explain.h"
#include "nsctl/orphans.h"
#include "nsctl/unstick.h"
#include "stuck/proxy.h"
#include "stuck/stuck_test.h"

namespace nsctl::test {
namespace {

class Gateway : public StuckTest, public testing::WithParamInterface<MockReply> {
 protected:
  static Proxy Swallowing(const std::string& path) {
    return Proxy(plane().Config(Account::kAdmin), {{path, GetParam()}});
  }
};

TEST_P(Gateway, DoesNotMakeANamespaceAbsent) {
  const std::string ns = NewNamespace();
  const Object held = ConfigMap(ns, "held").WithFinalizer(kHold);
  const std::string uid = StringAt(admin().Create(held), "/metadata/uid");
  const ClusterConfig direct = plane().Config(Account::kAdmin);
  const Proxy gateway = Swallowing(Namespace(ns).path());
  const ClusterConfig cluster = gateway.cluster();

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
  const Proxy hiding_object = Swallowing(held.path());
  EXPECT_EQ(Unstick(hiding_object.cluster(), plan, audit).value().at(0).result,
            Change::Result::kFailed);
}

INSTANTIATE_TEST_SUITE_P(Replies, Gateway,
                         testing::Values(MockReply{404, "<h1>no route</h1>", "text/html"},
                                         MockReply{404, R"({"kind":"Status","code":404})"},
                                         MockReply{404, R"({"kind":"Status","code":404,
                                           "details":{"kind":"namespaces","name":"other"}})"},
                                         MockReply{200, "{}"}));

}  // namespace
}  // namespace nsctl::test
