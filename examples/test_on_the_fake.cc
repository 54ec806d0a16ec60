// Tests a controller of your own on the fake apiserver, in virtual time.
#include <gtest/gtest.h>

#include <chrono>
#include <memory>
#include <utility>

#include "nsctl/controller.h"
#include "nsctl/fake/api_server.h"
#include "nsctl/fake/virtual_clock.h"

namespace {

using namespace std::chrono_literals;

// The controller under test: it clears one object's finalizer, and retries until that works.
class FinalizerRemover {
 public:
  explicit FinalizerRemover(nsctl::Connection connection) : connection_(std::move(connection)) {
    Attempt();
  }

 private:
  void Attempt() {
    status_ = 0;
    pending_ = connection_.transport->Send(
        {.method = nsctl::Method::kPatch,
         .target = "/apis/example.com/v1/namespaces/shop/databases/orders",
         .content_type = "application/merge-patch+json",
         .body = R"({"metadata":{"finalizers":null}})"},
        {.on_head = [this](const nsctl::ResponseHead& head) { status_ = head.status; },
         .on_data = [](std::string_view /*body*/) {},
         .on_end =
             [this](const absl::Status& /*transfer*/) {
               if (status_ == 200 || status_ == 404) return;
               pending_ = connection_.clock->Schedule(1min, [this] { Attempt(); });
             }});
  }

  nsctl::Connection connection_;
  nsctl::Handle pending_;
  int status_ = 0;
};

TEST(FinalizerRemover, FreesItsNamespaceAfterAnOutage) {
  const auto clock = std::make_shared<nsctl::fake::VirtualClock>();
  nsctl::fake::ApiServer server(clock);
  ASSERT_TRUE(server.InstallCrd({"example.com", "databases", "Database"}).ok());
  ASSERT_TRUE(server.CreateNamespace("shop").ok());
  const char* held = R"({"metadata":{"finalizers":["example.com/backup"]}})";
  ASSERT_TRUE(server.Create("databases.example.com", "shop", "orders", held).ok());

  // The fake has no namespace controller of its own; nsctl is it.
  const auto namespaces = nsctl::Controller::Start(server.Connect(), {.guard_reused_names = false});
  ASSERT_TRUE(namespaces.ok());
  ASSERT_TRUE(server.DeleteNamespace("shop").ok());

  server.SetFaults({.refusals = {{.verb = nsctl::fake::Verb::kPatch, .code = 503}}});
  const FinalizerRemover remover(server.Connect({.name = "remover"}));
  clock->RunFor(1h);
  EXPECT_TRUE(server.HasNamespace("shop"));

  server.SetFaults({});
  EXPECT_TRUE(clock->RunUntil([&] { return !server.HasNamespace("shop"); }, 2min));
  EXPECT_EQ(server.CountLeakedObjects(), 0);

  // A controller stops, and frees itself, only while its clock runs.
  (*namespaces)->Stop();
  clock->RunFor(1s);
}

}  // namespace
