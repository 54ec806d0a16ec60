// Starting, stopping and leading.
#include "core/scenario.h"

namespace nsctl {
namespace {

using Lifecycle = Scenario;

TEST(Config, DefaultsAreValidAndEachComplaintNamesItsField) {
  EXPECT_EQ(Validate({}), absl::OkStatus());
  const std::vector<std::pair<ControllerConfig, std::string>> cases = {
      {{.hold = -1s}, "hold "},
      {{.workers = 0}, "workers "},
      {{.order = {"Secrets"}}, "order "},
      {{.namespace_selector = "env in (preview"}, "namespace_selector "},
      {{.client = {.qps = std::nan("")}}, "client.qps "},
      {{.client = {.request_timeout = 1ms}}, "client.request_timeout "},
      {{.backoff = {.base = 2s, .max = 1s}}, "backoff.max "},
      {{.discovery = {.max_age = 0s}}, "discovery.max_age "},
      {{.leader_election = {.renew_deadline = 15s}}, "leader_election.lease_duration "},
      {{.leader_election = {.retry_period = 9s}}, "leader_election.renew_deadline "}};
  for (const auto& [config, field] : cases) {
    EXPECT_THAT(std::string(Validate(config).message()), testing::StartsWith(field));
  }
}

TEST_F(Lifecycle, StopAbandonsWorkAndSendsNothingMore) {
  Start();
  DeleteBurst(2);
  clock_->RunFor(1s);
  controller_->Stop();
  clock_->RunFor(1s);
  EXPECT_EQ(controller_->Wait(), absl::OkStatus());
  ASSERT_THAT(events_.finished, SizeIs(2));
  EXPECT_EQ(events_.finished[0].outcome, Outcome::kAbandoned);
  const std::int64_t before = Requests();
  clock_->RunFor(1h);
  EXPECT_EQ(Requests(), before);
}

TEST_F(Lifecycle, TheObserverHearsNothingOnceTheControllerIsDestroyed) {
  Start();
  DeleteBurst(1);
  clock_->RunFor(1s);
  controller_.reset();
  clock_->RunFor(1min);
  EXPECT_THAT(events_.finished, IsEmpty());
  EXPECT_FALSE(events_.stopped);
}

TEST_F(Lifecycle, AnApiserverThatIsDownIsWaitedFor) {
  DeleteBurst(1);
  server_.Restart(10min);
  Start();
  clock_->RunFor(10min);
  EXPECT_THAT(events_.warnings.at(0), HasSubstr("cannot list namespaces"));
  EXPECT_TRUE(AllGoWithin(11s));
}

TEST_F(Lifecycle, ALeaderThatCannotRenewStopsBeforeItsLeaseEnds) {
  config_.leader_election.enabled = true;
  Start();
  ASSERT_TRUE(events_.leading);
  server_.SetFaults(
      {.refusals = {{.resource = "leases.coordination.k8s.io", .ns = "kube-system"}}});
  clock_->RunFor(10s);
  EXPECT_FALSE(events_.leading);
  DeleteBurst(1);
  clock_->RunFor(1min);
  EXPECT_EQ(server_.CountObjects({}, "e2e-0"), 14);
  server_.SetFaults({});
  EXPECT_TRUE(AllGoWithin(10s));
}

TEST_F(Lifecycle, AStandbyWaitsAndTakesAReleasedLeaseWithoutWaitingItOut) {
  config_.leader_election.enabled = true;
  Start();
  Recorder standby_events;
  const auto standby = *Controller::Start(server_.Connect(), config_, &standby_events);
  EXPECT_FALSE(clock_->RunUntil([&] { return standby_events.leading; }, 5min));
  controller_->Stop();
  EXPECT_TRUE(clock_->RunUntil([&] { return standby_events.leading; }, 5s));
  EXPECT_THAT(*server_.Get("leases.coordination.k8s.io", "kube-system", "nsctl"),
              HasSubstr(R"("leaseTransitions":1)"));
}

}  // namespace
}  // namespace nsctl
