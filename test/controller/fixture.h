// The controller on a real kube-apiserver, with the stock role and a short hold. The suite runs
// twice: as by default, under the fence, and with NSCTL_TEST_UNGUARDED=1 as if declared to be
// alone.
#pragma once

#include <gmock/gmock.h>

#include <mutex>

#include "nsctl/controller.h"
#include "support/cluster_test.h"
#include "support/fence.h"
#include "support/leaks.h"

namespace nsctl::test {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline constexpr const char* kFinalizer = "custom.io/finalizer";

class EventLog : public Observer {
 public:
  void OnBlocked(const Blocked& event) override {
    Add("blocked " + event.ns.name + ": " + event.message);
  }
  void OnFinished(const Finished& event) override { Add("finished " + event.ns.name + "."); }
  void OnOrphansFound(const OrphansFound& event) override {
    Add("orphans " + event.ns.name + ": " + event.type);
  }
  void OnRequestFinished(const RequestFinished& event) override {
    Add("request " + std::to_string(event.code));
  }
  void OnWarning(const std::string& message) override { Add("warning " + message); }

  std::int64_t Count(const std::string& prefix) const {
    const std::lock_guard lock(mutex_);
    return std::ranges::count_if(lines_,
                                 [&](const auto& line) { return line.starts_with(prefix); });
  }

 private:
  void Add(std::string line) {
    const std::lock_guard lock(mutex_);
    lines_.push_back(std::move(line));
  }

  mutable std::mutex mutex_;
  std::vector<std::string> lines_;
};

class ControllerTest : public ClusterTest {
 protected:
  ControllerTest() {
    config_.hold = 200ms;
    config_.fence.aggregated_groups = {"store.example.com"};
    // Old releases do not let the stock role watch content.
    config_.backoff.max = 1s;
  }

  void SetUp() override {
    ClusterTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    config_.guard_reused_names =
        std::getenv("NSCTL_TEST_UNGUARDED") == nullptr && plane().minor_version() >= 30;
    if (config_.guard_reused_names) {
      static const ScopedFence fence(plane());
    }
  }

  void Start(Account account = Account::kController) {
    controller_ = *Controller::Start(plane().Config(account), config_, &log_);
  }

  static std::string Message(const std::string& ns, std::string_view condition) {
    return StringAt(admin().Condition(ns, condition), "/message");
  }

  static testing::AssertionResult ComesToSay(const std::string& ns, std::string_view condition,
                                             std::string_view text) {
    if (WaitFor([&] { return Message(ns, condition).find(text) != std::string::npos; })) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << condition << " says: " << Message(ns, condition);
  }

  static void ExpectGoneWithoutLeaks(const std::vector<std::string>& names,
                                     const std::vector<std::string>& dead_groups = {}) {
    ASSERT_TRUE(admin().WaitUntilGone(names));
    EXPECT_THAT(ObjectsIn(admin(), names, dead_groups), IsEmpty());
  }

  ControllerConfig config_;
  EventLog log_;
  std::unique_ptr<Controller> controller_;
};

}  // namespace nsctl::test
