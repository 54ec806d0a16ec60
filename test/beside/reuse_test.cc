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

enum class Deleter { kRun, kDelete };

enum class Manager {
  // Only the namespace controller, with no account and no Lease: it shows by its writes alone.
  kTraceless,
  kLeased,
  // Every controller, each under its own account.
  kWhole,
};

enum class Trouble {
  kNone,
  // The manager has 250 stuck namespaces to sweep.
  kBusy,
  kSlow,
  kRetuned,
  kRestarting,
  // The manager's apiserver sees namespaces 0.5 s late.
  kLagging,
  kFenceJustRemoved,
  // These are nsctl's.
  kDistant,
  kPaused,
  kDeadMetricsApi,
};

struct ReuseCase {
  const char* name;
  Deleter deleter;
  // How many names are deleted at a time, one wave after the other.
  std::vector<int> waves;
  Manager manager = Manager::kWhole;
  Trouble trouble = Trouble::kNone;
  bool fenced = false;
  bool clear_early = false;
};

void PrintTo(const ReuseCase& reuse, std::ostream* out) { *out << reuse.name; }

constexpr bool kFenced = true;

std::vector<ReuseCase> ShortCases() {
  using enum Deleter;
  using enum Manager;
  using enum Trouble;
  return {
      {"SlowRun", kRun, {8}, kTraceless, kSlow},
      {"RetunedDelete", kDelete, {30}, kWhole, kRetuned},
      {"FencedLaggingRun", kRun, {40}, kTraceless, kLagging, kFenced},
      {"FencedPausedDelete", kDelete, {60}, kTraceless, kPaused, kFenced},
      {"FenceJustRemovedRun", kRun, {10}, kTraceless, kFenceJustRemoved, kFenced},
  };
}

std::vector<ReuseCase> MatrixCases() {
  if (std::getenv("NSCTL_BESIDE_MATRIX") == nullptr) return {};
  using enum Deleter;
  using enum Manager;
  using enum Trouble;
  return {
      {"BusyRun", kRun, {60}, kWhole, kBusy},
      {"BusyTracelessDelete", kDelete, {60}, kTraceless, kBusy},
      {"SlowTracelessRun", kRun, {30}, kTraceless, kSlow},
      {"SlowLeasedDelete", kDelete, {20}, kLeased, kSlow},
      {"RetunedRun", kRun, {1, 100}, kLeased, kRetuned},
      {"RetunedTracelessDelete", kDelete, {1, 100}, kTraceless, kRetuned},
      {"RestartingRun", kRun, {80}, kTraceless, kRestarting},
      {"RestartingDelete", kDelete, {80}, kWhole, kRestarting},
      {"DistantEarlyRun", kRun, {40}, kLeased, kDistant, /*fenced=*/false, /*clear_early=*/true},
      {"FencedLaggingRun", kRun, {60, 60}, kWhole, kLagging, kFenced},
      {"FencedLaggingDelete", kDelete, {60}, kTraceless, kLagging, kFenced},
      {"FencedPausedEarlyRun", kRun, {100}, kWhole, kPaused, kFenced, /*clear_early=*/true},
      {"FencedDistantDelete", kDelete, {150}, kTraceless, kDistant, kFenced},
      {"FencedDeadMetricsRun", kRun, {1, 100}, kWhole, kDeadMetricsApi, kFenced},
      {"FenceJustRemovedDelete", kDelete, {30}, kWhole, kFenceJustRemoved, kFenced},
  };
}

class ReusedNames : public BesideStock, public testing::WithParamInterface<ReuseCase> {
 protected:
  // Kills the one that runs, if any.
  void StartStock() {
    const ReuseCase& reuse = GetParam();
    Words flags;
    if (reuse.manager == Manager::kLeased)
      flags = {"--leader-elect", "--kubeconfig=" + plane().Kubeconfig(Account::kAdmin).string()};
    // The namespace controller takes 20 and 100 times these.
    if (reuse.trouble == Trouble::kSlow)
      flags.insert(flags.end(), {"--kube-api-qps=2", "--kube-api-burst=1"});
    if (lagging_) flags.push_back("--master=" + lagging_->admin.server);
    // With a worker for each, stock is in mid-pass whenever nsctl finalizes.
    const bool is_wide = reuse.fenced || reuse.trouble == Trouble::kRetuned;
    stock_.reset();
    stock_ = plane().StartControllerManager(
        reuse.manager == Manager::kWhole ? StockTuning::kWhole : StockTuning::kDefault,
        is_wide ? 60 : 10, flags);
  }

  void StartLaggingApiserver() {
    // Its watch on namespaces is half of that behind.
    namespace_link_.emplace(ClusterConfig{.server = plane().etcd_url()}, std::chrono::seconds(1));
    lagging_ = plane().StartSecondApiserver(
        {"--etcd-servers-overrides=/namespaces#" + namespace_link_->config().server});
  }

  // Returns once stock has been through them all, and so has no more to write.
  void KeepStockBusy() {
    const Words stuck = NumberedNames("stuck", 250);
    for (const std::string& ns : stuck) {
      admin().Create(Namespace(ns));
      admin().Create(ConfigMap(ns, "held").WithFinalizer("example.com/hold"));
    }
    admin().DeleteNamespaces(stuck);
    for (const std::string& ns : stuck) {
      ASSERT_TRUE(
          WaitFor([&] { return !admin().Condition(ns, "NamespaceContentRemaining").is_null(); }));
    }
  }

  void ReuseWave(Reuser& reuser, const Words& names, const ClusterConfig& route) {
    const ReuseCase& reuse = GetParam();
    reuser.Create(names);
    const auto start_deleting = [&] {
      if (reuse.trouble == Trouble::kFenceJustRemoved) admin().Delete(FenceBinding().path());
      if (reuse.deleter != Deleter::kDelete) return admin().DeleteNamespaces(names);
      Words arguments = names;
      arguments.insert(arguments.begin(), "delete");
      nsctl_.push_back(StartNsctl(arguments, route));
    };
    const auto in_mid_burst = [&](int gone) {
      if (gone != 1 && gone != std::ssize(names) / 2) return;
      if (reuse.trouble == Trouble::kRestarting) StartStock();
      if (reuse.trouble != Trouble::kPaused) return;
      Process* nsctl = nsctl_.back().get();
      nsctl->Signal(SIGSTOP);
      reuser.operations().After(std::chrono::milliseconds(1200),
                                [nsctl] { nsctl->Signal(SIGCONT); });
    };
    reuser.Reuse(names, start_deleting, in_mid_burst);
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
    // Those that had begun have ended once it has sent no more deletes to a reused name.
    std::size_t deletes = 0;
    EXPECT_TRUE(WaitFor([&] {
      const std::size_t now = DeletesIn("wave").size();
      return std::exchange(deletes, now) == now;
    }));
  }

  // Who deleted what and when, in the namespaces whose names start so.
  Words DeletesIn(const std::string& ns) {
    Words lines;
    for (const boost::json::value& event : plane().AuditEvents()) {
      if (!StringAt(event, "/verb").starts_with("delete") &&
          StringAt(event, "/objectRef/subresource") != "finalize") {
        continue;
      }
      if (!StringAt(event, "/objectRef/namespace").starts_with(ns)) continue;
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

  std::optional<Relay> namespace_link_;
  std::optional<SecondApiserver> lagging_;
  std::unique_ptr<Process> stock_;
  std::vector<std::unique_ptr<Process>> nsctl_;
};

TEST_P(ReusedNames, LoseNoObject) {
  const ReuseCase& reuse = GetParam();
  if (reuse.fenced && plane().minor_version() < 30) GTEST_SKIP() << "no fence before 1.30";
  std::optional<ScopedFence> fence;
  if (reuse.fenced) fence.emplace(plane());
  if (reuse.trouble == Trouble::kLagging) StartLaggingApiserver();
  StartStock();
  if (reuse.trouble == Trouble::kBusy) KeepStockBusy();
  const bool dead_metrics_api = reuse.trouble == Trouble::kDeadMetricsApi;
  const Object metrics = ApiService("metrics.k8s.io", "v1beta1", "kube-system", "missing");
  if (dead_metrics_api) admin().Create(metrics);
  ClusterConfig route = plane().Config(Account::kVisitor);
  std::optional<Relay> relay;
  if (reuse.trouble == Trouble::kDistant)
    route = relay.emplace(route, std::chrono::milliseconds(600)).config();
  if (reuse.deleter == Deleter::kRun)
    nsctl_.push_back(StartRun(route, reuse.clear_early ? Words{"--clear-early"} : Words{}));

  // So that it has come to trust the fence.
  if (reuse.trouble == Trouble::kFenceJustRemoved) FinishMarker("under-the-fence");
  const int earlier_finalizes = Sent("update", "finalize");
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
  const int finalizes = Sent("update", "finalize") - earlier_finalizes;
  if (reuse.fenced && reuse.trouble != Trouble::kFenceJustRemoved) {
    EXPECT_GT(finalizes, 0);
  } else {
    EXPECT_EQ(finalizes, 0);
    EXPECT_GT(Sent("delete"), reuse.deleter == Deleter::kDelete ? reuses : 0)
        << "it emptied nothing";
  }
  if (dead_metrics_api) admin().Delete(metrics.path());
  AwaitStrayPasses();
  EXPECT_TRUE(stock_->Running());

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

TEST_F(BesideStock, StockAloneUnderTheFenceFinishesANamespaceThatHoldsALateObject) {
  if (plane().minor_version() < 30) GTEST_SKIP() << "no fence before 1.30";
  const ScopedFence fence(plane());
  const SecondApiserver careless =
      plane().StartSecondApiserver({"--disable-admission-plugins=NamespaceLifecycle"});
  admin().CreateE2eNamespaces({"shop"});
  admin().DeleteNamespaces({"shop"});
  const Object late = Secret("shop", "late");
  AdminClient stock_account(plane().Config(Account::kController));
  // Each try is younger, until one is too young for the fence.
  AdminClient creator(careless.admin);
  ASSERT_TRUE(WaitFor([&] {
    admin().Send(Method::kDelete, late.path());
    creator.Create(late);
    return stock_account.Send(Method::kDelete, late.path() + "?dryRun=All").body.find("younger") !=
           std::string::npos;
  }));
  const auto stock = plane().StartControllerManager();
  EXPECT_TRUE(admin().WaitUntilGone({"shop"})) << stock->Stderr();
  EXPECT_THAT(ObjectsIn(admin(), {"shop"}), testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Short, ReusedNames, testing::ValuesIn(ShortCases()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Matrix, ReusedNames, testing::ValuesIn(MatrixCases()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace nsctl::test
