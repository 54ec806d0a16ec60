#include "harness/live_namespaces.h"

#include <algorithm>
#include <random>
#include <thread>

#include "fmt/format.h"
#include "nsctl/delete.h"
#include "nsctl/orphans.h"

namespace nsctl::bench {
namespace {

constexpr const char* kRunLabel = "nsctl-bench";

std::string RandomRunId() {
  std::random_device device;
  return fmt::format("{:010x}", std::uniform_int_distribution<std::uint64_t>()(device) >> 24U);
}

// The settings under test may be the very reason why namespaces remain, so a clean-up takes only
// those that say what is safe.
ControllerConfig CleanUpConfig(const ControllerConfig& tested) {
  ControllerConfig config;
  config.hold = std::min(config.hold, tested.hold);
  config.order = tested.order;
  config.before_pods = tested.before_pods;
  config.discovery.stateless_groups = tested.discovery.stateless_groups;
  config.test_cluster = tested.test_cluster;
  // These names are never used again, and RemoveLeaks follows.
  config.guard_reused_names = false;
  config.orphan_check_delay = Duration::zero();
  return config;
}

}  // namespace

LiveNamespaces::LiveNamespaces(const ClusterConfig& cluster, const Options& options,
                               const ControllerConfig& tested)
    : cluster_(cluster),
      options_(options),
      clean_up_(CleanUpConfig(tested)),
      id_(RandomRunId()),
      prefix_(fmt::format("{}-{}-", kRunLabel, id_)) {
  for (int i = 0; i < options.namespaces; ++i) timed_.push_back(prefix_ + std::to_string(i));
}

std::string LiveNamespaces::Selector() const { return fmt::format("{}={}", kRunLabel, id_); }

void LiveNamespaces::Create(Client& client) const {
  std::vector<std::string> names = timed_;
  names.push_back(WarmUp());
  client.SendAll(
      names.size(),
      [&](std::size_t i) {
        const boost::json::object labels = {{kRunLabel, id_}};
        const boost::json::object metadata = {{"name", names[i]}, {"labels", labels}};
        return JsonRequest(Method::kPost, "/api/v1/namespaces",
                           {{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", metadata}});
      },
      [&](std::size_t i, const Reply& reply) {
        if (!reply.ok()) {
          throw std::runtime_error(
              fmt::format("cannot create namespace {}: {}", names[i], ErrorText(reply)));
        }
      });
}

// It goes by a list, which also finds a namespace whose creation was never answered.
void LiveNamespaces::Remove() const {
  using std::chrono::steady_clock;
  DeleteOptions deletion{.controller = clean_up_};
  deletion.timeout = deletion.controller.hold + std::chrono::seconds(3);
  const Duration patience = std::max<Duration>(options_.timeout, std::chrono::minutes(1));
  TimePoint progress_at = steady_clock::now();
  std::size_t fewest = timed_.size() + 1;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(250))) {
    absl::StatusOr<DeletionPlan> plan = PlanDeletion(cluster_, {.label_selector = Selector()});
    if (plan.ok()) {
      std::erase_if(plan->namespaces,
                    [&](const NamespaceRef& ns) { return !ns.name.starts_with(prefix_); });
      if (plan->namespaces.empty()) return;
      if (plan->namespaces.size() < fewest) progress_at = steady_clock::now();
      fewest = std::min(fewest, plan->namespaces.size());
    }
    if (steady_clock::now() - progress_at > patience) {
      throw std::runtime_error(fmt::format(
          "cannot remove the namespaces labelled {}: {}", Selector(),
          plan.ok()
              ? fmt::format("{} remain, and `nsctl delete -l {}` says why", fewest, Selector())
              : std::string(plan.status().message())));
    }
    if (!plan.ok()) continue;
    // The next list shows what came of it.
    DeleteNamespaces(cluster_, *plan, deletion).IgnoreError();
    // On a bare apiserver nothing but test_cluster ends a bound pod or releases a claim, so every
    // other round tries it. Where a node is alive, such a round stops before it does anything.
    deletion.controller.test_cluster = !deletion.controller.test_cluster;
    deletion.timeout = std::min<Duration>(2 * deletion.timeout, std::chrono::minutes(1));
  }
}

std::optional<std::int64_t> LiveNamespaces::RemoveLeaks() const {
  const InspectOptions inspect{.stateless_groups = clean_up_.discovery.stateless_groups};
  absl::StatusOr<OrphanReport> report = FindOrphans(cluster_, inspect);
  if (!report.ok()) {
    options_.on_note("leaks are not counted: " + std::string(report.status().message()));
    return std::nullopt;
  }
  std::erase_if(report->orphans,
                [&](const Orphan& orphan) { return !orphan.object.ns.starts_with(prefix_); });
  if (report->orphans.empty()) {
    if (report->unreadable.empty()) return 0;
    const Unreadable& first = report->unreadable.front();
    options_.on_note(
        fmt::format("leaks are not counted: cannot list {}: {}", first.type, first.cause));
    return std::nullopt;
  }
  const absl::StatusOr<std::vector<Change>> changes =
      DeleteOrphans(cluster_, report->orphans, inspect);
  if (!changes.ok() || std::ranges::any_of(*changes, [](const Change& change) {
        return change.result == Change::Result::kPending ||
               change.result == Change::Result::kFailed;
      })) {
    options_.on_note("some leaked objects remain; `nsctl orphans` lists them");
  }
  return std::ssize(report->orphans);
}

}  // namespace nsctl::bench
