// Rule 8: a name that is reused at once loses nothing, to stock or to nsctl.
// NSCTL_BESIDE_MATRIX=1 adds the cases that are too long for every run.
#include <csignal>
#include <iostream>
#include <utility>

#include "beside/beside_stock.h"
#include "beside/reuser.h"
#include "fmt/format.h"
#include "fmt/ranges.h"
#include "support/fence.h"
#include "support/relay.h"

namespace nsctl::test {
namespace {

enum class Deleter { kRun, kDelete, kStockAlone };

struct ReuseCase {
  const char* name;
  Deleter deleter;
  // How many names are deleted at a time, one wave after the other.
  std::vector<int> waves;
  bool distant = false;
  bool dead_metrics_api = false;
  bool fenced = false;
  std::optional<int> stock_workers;
  bool paused = false;
  // For `run`; `delete` does so by default.
  bool clear_early = false;
};

void PrintTo(const ReuseCase& reuse, std::ostream* out) { *out << reuse.name; }

std::vector<ReuseCase> ShortCases() {
  using enum Deleter;
  return {
      {"Run", kRun, {1, 40}},
      {.name = "EarlyRun", .deleter = kRun, .waves = {40}, .clear_early = true},
      {"Delete", kDelete, {1}},
      {.name = "DistantDelete", .deleter = kDelete, .waves = {30}, .distant = true},
      {.name = "FencedPausedRun",
       .deleter = kRun,
       .waves = {60},
       .fenced = true,
       .stock_workers = 60,
       .paused = true},
  };
}

std::vector<ReuseCase> MatrixCases() {
  if (std::getenv("NSCTL_BESIDE_MATRIX") == nullptr) return {};
  using enum Deleter;
  const std::vector<int> waves = {1, 10, 100, 1};
  return {
      {"Run", kRun, waves},
      {"Delete", kDelete, waves},
      {.name = "DistantRun", .deleter = kRun, .waves = waves, .distant = true},
      {.name = "DistantDelete", .deleter = kDelete, .waves = waves, .distant = true},
      {.name = "EarlyRun", .deleter = kRun, .waves = waves, .clear_early = true},
      {.name = "EarlyDistantRun",
       .deleter = kRun,
       .waves = waves,
       .distant = true,
       .clear_early = true},
      {.name = "EarlyFencedPausedRun",
       .deleter = kRun,
       .waves = {100},
       .fenced = true,
       .stock_workers = 60,
       .paused = true,
       .clear_early = true},
      {.name = "DeadMetricsRun", .deleter = kRun, .waves = {1, 10, 100}, .dead_metrics_api = true},
      {.name = "DeadMetricsDelete",
       .deleter = kDelete,
       .waves = {1, 10, 100},
       .dead_metrics_api = true},
      {.name = "FencedRun", .deleter = kRun, .waves = waves, .fenced = true, .stock_workers = 60},
      {.name = "FencedDelete",
       .deleter = kDelete,
       .waves = waves,
       .fenced = true,
       .stock_workers = 60},
      {.name = "FencedDistantRun",
       .deleter = kRun,
       .waves = waves,
       .distant = true,
       .fenced = true,
       .stock_workers = 60},
      {.name = "FencedDeadMetricsRun",
       .deleter = kRun,
       .waves = waves,
       .dead_metrics_api = true,
       .fenced = true,
       .stock_workers = 60},
      {.name = "FencedPausedRun",
       .deleter = kRun,
       .waves = {100},
       .fenced = true,
       .stock_workers = 60,
       .paused = true},
      {.name = "FencedPausedDelete",
       .deleter = kDelete,
       .waves = {100},
       .fenced = true,
       .stock_workers = 60,
       .paused = true},
      {.name = "FencedStockAlone", .deleter = kStockAlone, .waves = {1, 10}, .fenced = true},
  };
}

class ReusedNames : public BesideStock, public testing::WithParamInterface<ReuseCase> {
 protected:
  void ReuseWave(Reuser& reuser, const Words& names, const ClusterConfig& route) {
    const ReuseCase& reuse = GetParam();
    reuser.Create(names);
    const auto start_deleting = [&] {
      if (reuse.deleter != Deleter::kDelete) return admin().DeleteNamespaces(names);
      Words arguments = names;
      arguments.insert(arguments.begin(), "delete");
      nsctl_.push_back(StartNsctl(arguments, route));
    };
    const auto pause_in_mid_burst = [&](int gone) {
      if (!reuse.paused || (gone != 1 && gone != std::ssize(names) / 2)) return;
      Process* nsctl = nsctl_.back().get();
      nsctl->Signal(SIGSTOP);
      reuser.operations().After(std::chrono::milliseconds(1200),
                                [nsctl] { nsctl->Signal(SIGCONT); });
    };
    reuser.Reuse(names, start_deleting, pause_in_mid_burst);
    // The reuser's timers stand still from here on.
    for (const auto& nsctl : nsctl_) nsctl->Signal(SIGCONT);
  }

  void FinishMarker(const std::string& ns) {
    admin().Create(Namespace(ns));
    admin().DeleteNamespaces({ns});
    ASSERT_TRUE(admin().WaitUntilGone({ns}));
  }

  // Afterwards no delete that was meant for a first life is still to come.
  void AwaitStrayPasses() {
    if (GetParam().deleter == Deleter::kRun) {
      FinishMarker("after-nsctl");
      EXPECT_TRUE(nsctl_.back()->Running());
      nsctl_.back()->Signal(SIGTERM);
    }
    for (const auto& nsctl : nsctl_)
      EXPECT_EQ(nsctl->Wait(), 0) << nsctl->Stdout() << nsctl->Stderr();
    // Stock takes namespaces in order, so it has now begun every earlier pass.
    FinishMarker("after-stock");
    std::size_t deletes = 0;
    EXPECT_TRUE(WaitFor([&] {
      const std::size_t now = DeletesIn("").size();
      return std::exchange(deletes, now) == now;
    }));
  }

  // Who deleted what and when; an empty `ns` means anywhere.
  Words DeletesIn(const std::string& ns) {
    Words lines;
    for (const boost::json::value& event : plane().AuditEvents()) {
      if (!StringAt(event, "/verb").starts_with("delete") &&
          StringAt(event, "/objectRef/subresource") != "finalize") {
        continue;
      }
      if (!ns.empty() && StringAt(event, "/objectRef/namespace") != ns) continue;
      lines.push_back(
          fmt::format("{} {} {}", StringAt(event, "/requestReceivedTimestamp"),
                      StringAt(event, "/user/username") == "visitor" ? "nsctl" : "stock",
                      StringAt(event, "/requestURI")));
    }
    return lines;
  }

  void TearDown() override {
    if (!HasFailure()) return;
    for (const auto& nsctl : nsctl_) std::cerr << nsctl->Stdout() << nsctl->Stderr();
  }

  std::vector<std::unique_ptr<Process>> nsctl_;
};

TEST_P(ReusedNames, LoseNoObject) {
  const ReuseCase& reuse = GetParam();
  if (reuse.fenced && plane().minor_version() < 30) GTEST_SKIP() << "no fence before 1.30";
  std::optional<ScopedFence> fence;
  if (reuse.fenced) fence.emplace(plane());
  const auto stock = plane().StartControllerManager(StockTuning::kDefault, reuse.stock_workers);
  const Object metrics = ApiService("metrics.k8s.io", "v1beta1", "kube-system", "missing");
  if (reuse.dead_metrics_api) admin().Create(metrics);
  ClusterConfig route = plane().Config(Account::kVisitor);
  std::optional<Relay> relay;
  if (reuse.distant) route = relay.emplace(route, std::chrono::milliseconds(600)).config();
  if (reuse.deleter == Deleter::kRun)
    nsctl_.push_back(StartRun(route, reuse.clear_early ? Words{"--clear-early"} : Words{}));

  Reuser reuser(plane().Config(Account::kAdmin));
  int reuses = 0;
  Words timings;
  for (const int count : reuse.waves) {
    const TimePoint start = std::chrono::steady_clock::now();
    ReuseWave(reuser, NumberedNames(fmt::format("wave{}", timings.size()), count), route);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    timings.push_back(fmt::format("{} in {:.1f} s", count, took.count()));
    reuses += count;
  }
  const int finalizes = Sent("update", "finalize");
  if (reuse.dead_metrics_api) admin().Delete(metrics.path());
  AwaitStrayPasses();
  EXPECT_TRUE(stock->Running());

  const auto lost = reuser.Lost();
  std::cout << fmt::format("{}: {} of {} reused names lost objects; nsctl sent {} finalizes; {}\n",
                           reuse.name, lost.size(), reuses, finalizes, fmt::join(timings, ", "));
  EXPECT_THAT(reuser.leaked(), testing::IsEmpty());
  if (!lost.empty()) {
    const auto& [ns, paths] = *lost.begin();
    FAIL() << fmt::format("for one, {} lost\n{}\nafter\n{}", ns, fmt::join(paths, "\n"),
                          fmt::join(DeletesIn(ns), "\n"));
  }
}

INSTANTIATE_TEST_SUITE_P(Short, ReusedNames, testing::ValuesIn(ShortCases()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Matrix, ReusedNames, testing::ValuesIn(MatrixCases()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace nsctl::test
