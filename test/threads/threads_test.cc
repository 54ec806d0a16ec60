// The calls that may come from any thread. CI also runs these under ThreadSanitizer.
#include <gtest/gtest.h>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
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

TEST_F(Threads, ManyMayDeleteCancelAndSetLimitsAtOnce) {
  const auto controller = *Controller::Start(server_->cluster(), config_);
  std::vector<std::jthread> callers;
  callers.reserve(kNamespaces);
  for (int i = 0; i < kNamespaces; ++i) {
    callers.emplace_back([&controller, name = "shop-" + std::to_string(i)] {
      // Plain, since no `done` may be running once its Handle has gone.
      int answers = 0;
      Handle dropped = controller->Delete({name}, 0s, [&answers](const auto&) { ++answers; });
      EXPECT_EQ(controller->SetLimits(5000, 100, 32), absl::OkStatus());
      EXPECT_EQ(AsyncDelete(*controller, name, "", 0s, boost::asio::use_future).get().value().state,
                Explanation::State::kAbsent);
      dropped.Reset();
      EXPECT_LE(answers, 1);
    });
  }
  callers.clear();
  EXPECT_EQ(Terminating(), 0);
}

TEST_F(Threads, ADeleteIsAnsweredAfterAStopAndItsHandleMayOutliveTheController) {
  const ControllerConfig never_due{.hold = 1h};
  auto controller = *Controller::Start(server_->cluster(), never_due);
  absl::Status answer;
  const Handle call =
      controller->Delete({"shop-0"}, 0s, [&](const auto& given) { answer = given.status(); });
  controller->Stop();
  ASSERT_EQ(controller->Wait(), absl::OkStatus());
  EXPECT_TRUE(absl::IsCancelled(answer));
  EXPECT_TRUE(absl::IsCancelled(
      AsyncDelete(*controller, "shop-1", "", 0s, boost::asio::use_future).get().status()));
  controller.reset();
}

TEST_F(Threads, AsyncDeleteCompletesOnTheCallersExecutorAndHonoursItsCancellationSlot) {
  namespace asio = boost::asio;
  const auto controller = *Controller::Start(server_->cluster(), {.hold = 1h});
  asio::io_context io;
  asio::cancellation_signal signal;
  std::vector<absl::StatusCode> codes;
  auto record = asio::bind_executor(io, [&](const absl::StatusOr<Explanation>& answer) {
    EXPECT_TRUE(io.get_executor().running_in_this_thread());
    codes.push_back(answer.status().code());
  });
  AsyncDelete(*controller, "absent", "", 0s, record);
  io.run();
  io.restart();

  AsyncDelete(*controller, "shop-0", "", 0s, asio::bind_cancellation_slot(signal.slot(), record));
  signal.emit(asio::cancellation_type::total);
  EXPECT_EQ(io.poll(), 0);
  signal.emit(asio::cancellation_type::terminal);
  signal.emit(asio::cancellation_type::terminal);
  io.run();
  EXPECT_EQ(codes, (std::vector{absl::StatusCode::kOk, absl::StatusCode::kCancelled}));
  EXPECT_FALSE(signal.slot().has_handler());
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
