// A low request rate, a narrow priority level and slow replies slow the controller, but do not stop
// it.
#include <boost/json/parse.hpp>
#include <iostream>

#include "controller/fixture.h"
#include "support/relay.h"

namespace nsctl::test {
namespace {

using Progress = ControllerTest;

// The stream is paced by the controller's own requests, so a busy machine slows both alike.
TEST_F(Progress, OneDeletionForEveryTwentyRequestsIsKeptUpWith) {
  config_.client.qps = 60;
  config_.client.burst = 10;
  config_.sweep.linger = 200ms;
  const std::string large = NewNamespace("large");
  const auto names = NumberedNames(UniqueName("stream"), 30);
  std::vector<Object> content;
  for (const auto& name : NumberedNames("map", 600)) content.push_back(ConfigMap(large, name));
  for (const std::string& ns : names) {
    admin().Create(Namespace(ns));
    content.push_back(ConfigMap(ns, "settings"));
  }
  admin().CreateAll(content);
  Start();
  for (std::size_t sent = 0; sent < names.size(); ++sent) {
    const std::int64_t next = log_.Count("request") + 20;
    admin().DeleteNamespaces({names[sent]});
    if (sent == 5) admin().DeleteNamespaces({large});
    ASSERT_TRUE(WaitFor([&] {
      return log_.Count("request") >= next || log_.Count("finished " + names[sent] + ".") == 1;
    }));
  }
  EXPECT_THAT(admin().RemainingNamespaces(names), testing::SizeIs(testing::Le(names.size() / 2)));
  EXPECT_THAT(ObjectsIn(admin(), {large}), testing::SizeIs(testing::Lt(600)));
  ExpectGoneWithoutLeaks(names);
  ExpectGoneWithoutLeaks({large});
}

TEST_F(Progress, RepliesSlowerThanTheIdentityWindowStillLetDeletesLeave) {
  config_.identity_window = 100ms;
  const Relay relay(plane().Config(Account::kController), 125ms);
  const std::string ns = UniqueName("far");
  admin().CreateE2eNamespaces({ns});
  controller_ = *Controller::Start(relay.config(), config_, &log_);
  admin().DeleteNamespaces({ns});
  ExpectGoneWithoutLeaks({ns});
  controller_.reset();
}

// A priority level with no queue, by its shares.
class FewSeats : public ControllerTest, public testing::WithParamInterface<int> {};

TEST_P(FewSeats, AreEnoughAndFewRequestsAreRefused) {
  if (plane().minor_version() < 30) GTEST_SKIP() << "needs priority levels with no shares";
  const char* flow_control = "flowcontrol.apiserver.k8s.io/v1";
  const Object level = MakeObject(flow_control, "PriorityLevelConfiguration",
                                  "prioritylevelconfigurations", "", "few")
                           .With("/spec", boost::json::parse(R"({"type":"Limited","limited":{
              "borrowingLimitPercent":0,"limitResponse":{"type":"Reject"}}})"))
                           .With("/spec/limited/nominalConcurrencyShares", GetParam());
  const Object schema = MakeObject(flow_control, "FlowSchema", "flowschemas", "", "few")
                            .With("/spec", boost::json::parse(R"({"matchingPrecedence":10,
              "priorityLevelConfiguration":{"name":"few"},"rules":[{
              "subjects":[{"kind":"Group","group":{"name":"system:serviceaccounts"}}],
              "resourceRules":[{"verbs":["*"],"apiGroups":["*"],"resources":["*"],
              "namespaces":["*"],"clusterScope":true}]}]})"));
  admin().CreateAll({level, schema});
  const auto names = NumberedNames(UniqueName("seated"), 100);
  admin().CreateE2eNamespaces(names);
  Start();
  admin().DeleteNamespaces(names);
  ExpectGoneWithoutLeaks(names);
  EXPECT_GT(log_.Count("request 429"), 0);
  std::cout << log_.Count("request 429") << " of " << log_.Count("request") << " refused\n";
  // A single seat is enough to finish, but the share of refusals there is not bounded.
  if (GetParam() > 0) {
    EXPECT_LT(log_.Count("request 429"), log_.Count("request") / 20);
  }
  admin().Delete(schema.path());
  admin().Delete(level.path());
}

// A level without shares may still run one request at a time; two shares are five seats.
INSTANTIATE_TEST_SUITE_P(Shares, FewSeats, testing::Values(0, 2));

}  // namespace
}  // namespace nsctl::test
