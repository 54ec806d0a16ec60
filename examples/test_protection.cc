// Tests an operator's protection logic on the fake apiserver: its coroutine runs in virtual time.
#include <gtest/gtest.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <optional>
#include <string>

#include "nsctl/asio.h"
#include "nsctl/fake/api_server.h"
#include "nsctl/fake/virtual_clock.h"

namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

// The operator under test. It ends previews, but not those that someone has asked to keep.
nsctl::ControllerConfig OperatorConfig() {
  return {.namespace_selector = "preview,!keep",
          .only_requested = true,
          .protected_namespaces = {"prod-*"}};
}

asio::awaitable<std::string> EndPreview(nsctl::Controller& controller, std::string name) {
  const absl::StatusOr<nsctl::Explanation> result =
      co_await nsctl::AsyncDelete(controller, name, /*uid=*/"", 10min, asio::use_awaitable);
  if (absl::IsFailedPrecondition(result.status())) co_return "kept";
  if (!result.ok()) co_return "failed";
  if (result->blockers.empty()) co_return "ended";
  co_return "waits for " + result->blockers.front().finalizer;
}

class Previews : public testing::Test {
 protected:
  Previews() {
    nsctl::ControllerConfig config = OperatorConfig();
    // The fake has no other namespace controller to guard against.
    config.guard_reused_names = false;
    controller_ = nsctl::Controller::Start(server_.Connect(), config).value();
  }

  // A controller stops, and frees itself, only while its clock runs.
  ~Previews() override {
    controller_.reset();
    clock_->RunFor(1s);
  }

  void Create(const std::string& name, const std::string& metadata) {
    ASSERT_TRUE(server_.Create("namespaces", "", name, R"({"metadata":)" + metadata + "}").ok());
  }

  std::string End(const std::string& name) {
    std::optional<std::string> outcome;
    asio::co_spawn(
        nsctl::ClockExecutor(clock_), EndPreview(*controller_, name),
        [&](const std::exception_ptr&, std::string given) { outcome = std::move(given); });
    clock_->RunUntil([&] { return outcome.has_value(); }, 1h);
    return outcome.value();
  }

  const std::shared_ptr<nsctl::fake::VirtualClock> clock_ =
      std::make_shared<nsctl::fake::VirtualClock>();
  nsctl::fake::ApiServer server_{clock_};
  std::unique_ptr<nsctl::Controller> controller_;
};

TEST_F(Previews, OnlyThoseThatNothingProtectsAreEnded) {
  Create("pr-1", R"({"labels":{"preview":""}})");
  Create("pr-2", R"({"labels":{"preview":"","keep":""}})");
  Create("prod-eu", R"({"labels":{"preview":""}})");
  Create("billing", "{}");
  EXPECT_EQ(End("pr-1"), "ended");
  EXPECT_FALSE(server_.HasNamespace("pr-1"));
  for (const char* name : {"pr-2", "prod-eu", "billing"}) {
    EXPECT_EQ(End(name), "kept");
    EXPECT_TRUE(server_.HasNamespace(name));
  }
  EXPECT_EQ(server_.CountTerminatingNamespaces(), 0);
}

TEST_F(Previews, OneThatOutlastsTenMinutesIsExplained) {
  Create("pr-3", R"({"labels":{"preview":""},"finalizers":["example.com/backup"]})");
  EXPECT_EQ(End("pr-3"), "waits for example.com/backup");
}

TEST_F(Previews, APlainCallbackNeedsNoExecutor) {
  Create("pr-4", R"({"labels":{"preview":""}})");
  bool gone = false;
  nsctl::AsyncDelete(*controller_, "pr-4", /*uid=*/"", 1min,
                     [&](const absl::StatusOr<nsctl::Explanation>& result) {
                       gone = result.ok() && result->state == nsctl::Explanation::State::kAbsent;
                     });
  EXPECT_TRUE(clock_->RunUntil([&] { return gone; }, 10s));
}

}  // namespace
