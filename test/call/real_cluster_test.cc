// What only a real apiserver can judge of steps and stops.
#include <gmock/gmock.h>

#include <atomic>

#include "nsctl/controller.h"
#include "nsctl/explain.h"
#include "support/cluster_test.h"

namespace nsctl::test {
namespace {

class RealController : public ClusterTest {
 protected:
  ControllerConfig config_{.hold = Duration::zero(),
                           .namespace_selector = "real-controller",
                           .backoff = {.max = std::chrono::seconds(1)},
                           .guard_reused_names = false};
};

TEST_F(RealController, ExplainQuotesAFailingStepUntilItSucceeds) {
  std::atomic<bool> locked = true;
  const auto run = [&](const NamespaceRef&, const CleanUpStep::Done& done) {
    done(locked ? absl::UnavailableError("the zone is locked") : absl::OkStatus());
    return Handle();
  };
  config_.clean_up_steps = {{.finalizer = "example.com/dns", .run = run, .before_content = true}};
  const std::string ns = UniqueName("step");
  admin().Create(Namespace(ns).WithLabel("real-controller", "").WithFinalizer("example.com/dns"));
  admin().Create(Secret(ns, "logs"));
  admin().DeleteNamespaces({ns});
  const ClusterConfig cluster = plane().Config(Account::kAdmin);
  const auto controller = *Controller::Start(cluster, config_);
  ASSERT_TRUE(WaitFor([&] { return !admin().Condition(ns, "example.com/dns-failure").is_null(); }));
  EXPECT_THAT(Explain(cluster, {ns}).value().at(0).blockers,
              testing::Contains(testing::Field(&Blocker::error, "the zone is locked")));
  EXPECT_TRUE(admin().Exists(Secret(ns, "logs").path()));
  locked = false;
  EXPECT_TRUE(admin().WaitUntilGone({ns}));
}

TEST_F(RealController, AStopInMidBurstLeavesAReceiptForEachThatItFinalized) {
  struct StopInMidBurst : Observer {
    void OnReceipt(const Receipt& receipt) override {
      if (receipt.outcome == Outcome::kFinalized) finalized.push_back(receipt.ns.name);
      if (finalized.size() == 30) controller->Stop();
    }
    void OnStopped(const absl::Status&) override { stopped = true; }

    Controller* controller = nullptr;
    bool stopped = false;
    std::vector<std::string> finalized;
  } observer;
  const std::vector<std::string> names = NumberedNames("burst", 100);
  std::vector<Object> namespaces;
  namespaces.reserve(names.size());
  for (const auto& name : names)
    namespaces.push_back(Namespace(name).WithLabel("real-controller", ""));
  admin().CreateAll(namespaces);
  admin().DeleteNamespaces(names);
  const auto loop = *EventLoop::Open(plane().Config(Account::kAdmin));
  // One at a time would leave nothing in flight, and all at once nothing to abandon.
  config_.client.max_in_flight = 8;
  const auto controller = *Controller::Start(loop->connection(), config_, &observer);
  observer.controller = controller.get();
  loop->RunUntil([&] { return observer.stopped; });

  std::vector<std::string> accounted = admin().RemainingNamespaces(names);
  RecordProperty("finalized", static_cast<int>(observer.finalized.size()));
  accounted.insert(accounted.end(), observer.finalized.begin(), observer.finalized.end());
  EXPECT_THAT(accounted, testing::UnorderedElementsAreArray(names));
}

}  // namespace
}  // namespace nsctl::test
