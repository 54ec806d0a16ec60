// A narrow priority level and slow replies slow the controller, but do not stop
// it.
#include <boost/json/parse.hpp>
#include <iostream>

#include "controller/fixture.h"
#include "support/relay.h"

namespace nsctl::test {
namespace {

using Progress = ControllerTest;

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
  EXPECT_LT(log_.Count("request 429"), log_.Count("request") / 20);
  admin().Delete(schema.path());
  admin().Delete(level.path());
}

// A level without shares may still run one request at a time; two shares are five seats.
INSTANTIATE_TEST_SUITE_P(Shares, FewSeats, testing::Values(0, 2));

}  // namespace
}  // namespace nsctl::test
