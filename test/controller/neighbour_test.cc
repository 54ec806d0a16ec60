// What the controller leaves to the other clients of a real apiserver.
#include <iostream>
#include <thread>

#include "controller/fixture.h"
#include "support/https_mock.h"
#include "support/relay.h"

namespace nsctl::test {
namespace {

using Neighbour = ControllerTest;

TEST_F(Neighbour, AGatewaysCapIsFoundAndUnusedConnectionsAreGivenBack) {
  constexpr int kCap = 50;
  // Whatever the machine's speed, it then wants more than the cap.
  config_.client.adaptive_concurrency = false;
  config_.client.max_in_flight = 2 * kCap;
  Relay gateway(plane().Config(Account::kController), 20ms);
  gateway.SetMostConnections(kCap);
  const auto names = NumberedNames(UniqueName("gated"), 100);
  admin().CreateE2eNamespaces(names);
  controller_ = *Controller::Start(gateway.config(), config_, &log_);
  admin().DeleteNamespaces(names);

  ASSERT_TRUE(WaitFor([&] { return gateway.refused_connections() > 0; }));
  EXPECT_TRUE(WaitFor([&] { return gateway.open_connections() < kCap; }));
  ExpectGoneWithoutLeaks(names);
  // Its watches, and two spares.
  EXPECT_TRUE(WaitFor([&] { return gateway.open_connections() <= 6; }))
      << gateway.open_connections();
  std::cout << gateway.refused_connections() << " dials refused for " << log_.Count("request")
            << " requests\n";
  EXPECT_LT(gateway.refused_connections(), log_.Count("request") / 2);
  controller_.reset();
}

TEST_F(Neighbour, AWebhookThatServesFortyASecondHasUnderASecondsWorkQueued) {
  std::mutex counting;
  int queued = 0;
  int most_queued = 0;
  std::mutex serving;
  const HttpsMock webhook([&](const MockRequest& review) {
    {
      const std::lock_guard lock(counting);
      most_queued = std::max(most_queued, ++queued);
    }
    const std::lock_guard turn(serving);
    std::this_thread::sleep_for(25ms);
    const std::lock_guard lock(counting);
    --queued;
    return AdmissionReply(review);
  });
  const auto names = NumberedNames(UniqueName("judged"), 200);
  admin().CreateE2eNamespaces(names);
  const Object hook =
      WebhookOn("DELETE", "secrets", UniqueName("busy"), webhook.WebhookClientConfig());
  admin().Create(hook);
  Start();
  admin().DeleteNamespaces(names);
  ExpectGoneWithoutLeaks(names);
  admin().Delete(hook.path());
  const std::lock_guard lock(counting);
  std::cout << "at most " << most_queued << " queued\n";
  EXPECT_GT(most_queued, 0);
  EXPECT_LT(most_queued, 40);
}

}  // namespace
}  // namespace nsctl::test
