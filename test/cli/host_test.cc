// The command's config file, metrics and names, as a host program gets them from the library.
#include "cli/nsctl_program.h"
#include "cli/promtool.h"
#include "nsctl/controller.h"
#include "nsctl/fake/api_server.h"
#include "nsctl/fake/virtual_clock.h"
#include "nsctl/metrics.h"
#include "nsctl/names.h"
#include "nsctl/settings.h"

namespace nsctl::test {
namespace {

TEST(HostSettings, ReadAndWriteTheCommandsFile) {
  const std::string path = SourcePath("test/compat/stored/config.yaml");
  const Settings settings = ReadSettings(path).value();
  EXPECT_EQ(settings.controller.client.qps, 500);
  EXPECT_EQ(settings.controller.namespace_selector, "!keep");
  EXPECT_THAT(settings.protected_namespaces, testing::ElementsAre("prod-*"));
  EXPECT_EQ(settings.controller.protected_namespaces, settings.protected_namespaces);
  EXPECT_EQ(settings.log_format, LogFormat::kJson);
  const std::string text = FormatSettings(settings);
  EXPECT_EQ(text, Nsctl({"config", "--config", path}).out);
  EXPECT_EQ(FormatSettings(ParseSettings(text).value()), text);
}

TEST(HostSettings, OverrideOnlyWhatTheFileSays) {
  const Settings defaults = {.controller = {.workers = 3, .only_requested = true}};
  const ControllerConfig config = ParseSettings("version: 1\nhold: 1s", defaults)->controller;
  EXPECT_EQ(config.hold, std::chrono::seconds(1));
  EXPECT_EQ(config.workers, 3);
  EXPECT_TRUE(config.only_requested);
}

TEST(HostSettings, AnErrorHasItsLine) {
  EXPECT_EQ(ParseSettings("version: 1\nclient:\n  qps: 0").status(),
            absl::InvalidArgumentError("config:3: client.qps must be positive"));
  EXPECT_TRUE(absl::IsNotFound(ReadSettings("/nonexistent/nsctl.yaml").status()));
}

TEST(HostMetrics, CountEachEventAndPassItOn) {
  struct Own : Observer {
    void OnFinished(const Finished& event) override { outcome = NameOf(event.outcome); }
    std::string_view outcome;
  } own;
  const auto clock = std::make_shared<fake::VirtualClock>();
  fake::ApiServer server(clock);
  ASSERT_TRUE(server.CreateE2eNamespace("shop").ok() && server.DeleteNamespace("shop").ok());
  const std::unique_ptr<Metrics> metrics = Metrics::Create({}, &own);
  EXPECT_FALSE(metrics->IsReady());
  const auto controller = Controller::Start(server.Connect(), {}, metrics.get()).value();
  clock->RunFor(std::chrono::minutes(2));

  EXPECT_EQ(own.outcome, "finalized");
  EXPECT_TRUE(metrics->IsReady());
  EXPECT_THAT(metrics->Scrape(),
              testing::HasSubstr("\nnsctl_namespaces_finished_total{outcome=\"finalized\"} 1\n"));
  controller->Stop();
  clock->RunFor(std::chrono::minutes(1));
  EXPECT_FALSE(metrics->IsHealthy());
  ExpectPromtoolAccepts({"check", "metrics"}, metrics->Scrape());
}

TEST(HostMetrics, TheConcurrencyLimitStartsAtTheFirstWindow) {
  const auto starts_at = [](const ClientConfig& client, const std::string& limit) {
    EXPECT_THAT(Metrics::Create({.client = client})->Scrape(),
                testing::HasSubstr("\nnsctl_concurrency_limit " + limit + "\n"));
  };
  starts_at({}, "8");
  starts_at({.max_in_flight = 4}, "4");
  starts_at({.adaptive_concurrency = false}, "800");
  starts_at({.max_in_flight = 64, .adaptive_concurrency = false}, "64");
}

TEST(HostNames, AreThoseOfTheCommandsOutput) {
  EXPECT_EQ(NameOf(BlockReason::kPodsTerminating), "pods_terminating");
  EXPECT_EQ(NameOf(BlockerKind::kDeadApi), "dead_api");
  EXPECT_EQ(NameOf(Explanation::State::kAbsent), "absent");
  EXPECT_EQ(NameOf(Change::Result::kPending), "pending");
}

}  // namespace
}  // namespace nsctl::test
