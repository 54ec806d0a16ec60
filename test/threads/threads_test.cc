// The calls that may come from any thread. CI also runs these under ThreadSanitizer.
#include <gtest/gtest.h>

#include <boost/asio/thread_pool.hpp>
#include <future>
#include <latch>
#include <thread>

#include "nsctl/asio.h"
#include "nsctl/controller.h"
#include "nsctl/delete.h"
#include "nsctl/explain.h"
#include "nsctl/fake/http_server.h"

namespace nsctl {
namespace {

using namespace std::chrono_literals;

constexpr int kNamespaces = 20;

// Its count is plain, since observer calls must never overlap.
struct Counter : Observer {
  void OnRequestFinished(const RequestFinished&) override { ++requests; }
  void OnFinished(const Finished&) override { finished.count_down(); }

  int requests = 0;
  std::latch finished{kNamespaces};
};

class Threads : public testing::Test {
 protected:
  Threads() {
    server_->With([](fake::ApiServer& api) {
      for (int i = 0; i < kNamespaces; ++i) {
        ASSERT_TRUE(api.CreateE2eNamespace("shop-" + std::to_string(i)).ok());
        ASSERT_TRUE(api.DeleteNamespace("shop-" + std::to_string(i)).ok());
      }
    });
  }

  std::int64_t Terminating() {
    std::int64_t count = 0;
    server_->With([&](fake::ApiServer& api) { count = api.CountTerminatingNamespaces(); });
    return count;
  }

  const std::unique_ptr<fake::HttpServer> server_ = *fake::HttpServer::Start();
  const ControllerConfig config_{.hold = 10ms, .guard_reused_names = false};
  Counter counter_;
};

TEST_F(Threads, ManyMayStopAndWaitAtOnce) {
  const auto controller = *Controller::Start(server_->cluster(), config_, &counter_);
  std::vector<std::future<absl::Status>> results(4);
  for (auto& result : results) {
    result = std::async(std::launch::async, [&] {
      counter_.finished.wait();
      controller->Stop();
      return controller->Wait();
    });
  }
  for (auto& result : results) EXPECT_EQ(result.get(), absl::OkStatus());
  EXPECT_EQ(Terminating(), 0);
}

TEST_F(Threads, AHostsPoolOfThreadsRunsItOnOneStrand) {
  boost::asio::thread_pool pool(4);
  {
    const auto controller =
        *Controller::Start(*Connect(pool.get_executor(), server_->cluster()), config_, &counter_);
    counter_.finished.wait();
  }
  pool.join();
  EXPECT_EQ(Terminating(), 0);
  EXPECT_GT(counter_.requests, kNamespaces);
}

TEST_F(Threads, TheObserverMayGoRightAfterAControllerThatIsAtWork) {
  struct Busy : Observer {
    void OnRequestFinished(const RequestFinished&) override {
      if (++requests == 30) at_work.count_down();
    }
    int requests = 0;
    std::latch at_work{1};
  };
  boost::asio::thread_pool pool(2);
  Busy busy;
  auto controller =
      *Controller::Start(*Connect(pool.get_executor(), server_->cluster()), config_, &busy);
  busy.at_work.wait();
  controller.reset();
  const int when_destroyed = busy.requests;
  pool.join();
  EXPECT_EQ(busy.requests, when_destroyed);
}

TEST_F(Threads, BlockingCallsShareNothing) {
  auto explained = std::async(std::launch::async, [&] { return Explain(server_->cluster()); });
  const auto plan = PlanDeletion(server_->cluster(), {.names = {"shop-0", "shop-1"}});
  ASSERT_TRUE(plan.ok());
  EXPECT_TRUE(DeleteNamespaces(server_->cluster(), *plan, {.controller = config_}).ok());
  EXPECT_TRUE(explained.get().ok());
  EXPECT_EQ(Terminating(), kNamespaces - 2);
}

}  // namespace
}  // namespace nsctl
