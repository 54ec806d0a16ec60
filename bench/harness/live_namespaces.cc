#include "harness/live_namespaces.h"

#include <algorithm>
#include <random>
#include <set>
#include <utility>

#include "base/invariant.h"
#include "base/status.h"
#include "fmt/format.h"
#include "kube/resource.h"
#include "nsctl/controller.h"
#include "nsctl/orphans.h"

namespace nsctl::bench {
namespace {

constexpr const char* kRunLabel = "nsctl-bench";

std::string RandomRunId() {
  std::random_device device;
  return fmt::format("{:010x}", std::uniform_int_distribution<std::uint64_t>()(device) >> 24U);
}

// Finishes the namespaces it is told of. The settings under test may be the very reason why they
// remain, so it takes only those that say what is safe.
class CleanUpController {
 public:
  CleanUpController(const ClusterConfig& cluster, const ControllerConfig& tested)
      : cluster_(cluster), forces_at_once_(tested.test_cluster) {
    config_.hold = std::min(config_.hold, tested.hold);
    config_.order = tested.order;
    config_.before_pods = tested.before_pods;
    config_.discovery.stateless_groups = tested.discovery.stateless_groups;
    // These names are never used again.
    config_.guard_reused_names = false;
  }

  // `uids` must not be empty, which would mean every namespace.
  void Finish(const std::set<std::string>& uids, Duration stalled_for) {
    NSCTL_INVARIANT(!uids.empty());
    if (!std::ranges::includes(config_.namespace_uids, uids)) {
      config_.namespace_uids = {uids.begin(), uids.end()};
      ordinary_ = Start(/*test_cluster=*/false);
      forcing_.reset();
    }
    // On a bare apiserver nothing else ends a bound pod or releases a claim. Where a node is
    // alive, this one stops before it does anything.
    if (!forcing_ && (forces_at_once_ || stalled_for > config_.hold + std::chrono::seconds(3)))
      forcing_ = Start(/*test_cluster=*/true);
  }

 private:
  std::unique_ptr<Controller> Start(bool test_cluster) {
    config_.test_cluster = test_cluster;
    auto started = Controller::Start(cluster_, config_);
    if (!started.ok()) throw std::runtime_error(text::MessageOf(started.status()));
    return *std::move(started);
  }

  const ClusterConfig& cluster_;
  bool forces_at_once_;
  ControllerConfig config_;
  std::unique_ptr<Controller> ordinary_;
  std::unique_ptr<Controller> forcing_;
};

}  // namespace

LiveNamespaces::LiveNamespaces(const ClusterConfig& cluster, const Options& options)
    : cluster_(cluster),
      options_(options),
      id_(RandomRunId()),
      prefix_(fmt::format("{}-{}-", kRunLabel, id_)) {
  for (int i = 0; i < options.namespaces; ++i) timed_.push_back(prefix_ + std::to_string(i));
}

std::string LiveNamespaces::Selector() const { return fmt::format("{}={}", kRunLabel, id_); }

std::vector<std::string> LiveNamespaces::Create(LiveClient& client) const {
  std::vector<std::string> names = timed_;
  names.push_back(WarmUp());
  std::vector<std::string> uids;
  client.SendAll(
      names.size(),
      [&](std::size_t i) {
        const boost::json::object labels = {{kRunLabel, id_}};
        const boost::json::object metadata = {{"name", names[i]}, {"labels", labels}};
        return JsonRequest(Method::kPost, std::string(kube::kNamespacesPath),
                           {{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", metadata}});
      },
      [&](std::size_t i, const Reply& reply) {
        if (!reply.ok()) {
          throw std::runtime_error(
              fmt::format("cannot create namespace {}: {}", names[i], ErrorText(reply)));
        }
        uids.emplace_back(reply.Json().at_pointer("/metadata/uid").as_string());
      });
  return uids;
}

void LiveNamespaces::Fill(LiveClient& client, const Shape& shape) const {
  for (const auto& wave : shape.waves) {
    const std::vector<ShapeObject>& objects = wave.second;
    client.SendAll(
        timed_.size() * objects.size(),
        [&](std::size_t i) {
          return objects[i / timed_.size()].CreateIn(timed_[i % timed_.size()]);
        },
        [&](std::size_t i, const Reply& reply) {
          // The cluster makes some objects by itself, such as the default service account.
          if (reply.ok() || reply.status == 409) return;
          throw std::runtime_error(fmt::format("{} cannot be created: {}",
                                               objects[i / timed_.size()].manifest.Describe(),
                                               ErrorText(reply)));
        });
  }
}

absl::StatusOr<std::map<std::string, LiveNamespaces::Listed>> LiveNamespaces::List(
    LiveClient& client) const {
  Request request = JsonRequest(Method::kGet, std::string(kube::kNamespacesPath));
  kube::AddQuery(request.target, "labelSelector", Selector());
  request.accept = kMetadataListAccept;
  const Reply reply = client.Send(request);
  if (!reply.ok()) return absl::UnavailableError("cannot list namespaces: " + ErrorText(reply));
  std::map<std::string, Listed> listed;
  const boost::json::value list = reply.Json();
  if (list.at("items").is_null()) return listed;
  for (const boost::json::value& item : list.at("items").as_array()) {
    const std::string name = StringAt(item, "/metadata/name");
    if (!name.starts_with(prefix_)) continue;
    listed[name] = {StringAt(item, "/metadata/uid"),
                    !StringAt(item, "/metadata/deletionTimestamp").empty()};
  }
  return listed;
}

// It goes by a list, which also finds a namespace whose creation was never answered.
void LiveNamespaces::Remove() const {
  LiveClient client(cluster_, [] { return false; });
  const Clock& clock = *client.connection().clock;
  const Duration patience = std::max<Duration>(options_.timeout, std::chrono::minutes(1));
  TimePoint progress_at = clock.Now();
  std::size_t fewest = timed_.size() + 1;
  std::string trouble;
  CleanUpController controller(cluster_, options_.controller);
  for (; clock.Now() - progress_at < patience; client.Pause(std::chrono::milliseconds(250))) {
    const auto listed = List(client);
    if (!listed.ok()) {
      trouble = text::MessageOf(listed.status());
      continue;
    }
    if (listed->empty()) return;
    if (listed->size() < fewest) progress_at = clock.Now();
    fewest = std::min(fewest, listed->size());
    trouble =
        fmt::format("{} remain, and `nsctl explain -l {}` says why", listed->size(), Selector());

    std::set<std::string> uids;
    std::vector<Request> deletes;
    for (const auto& [name, ns] : *listed) {
      uids.insert(ns.uid);
      if (ns.terminating) continue;
      const boost::json::object options = {{"preconditions", boost::json::object{{"uid", ns.uid}}}};
      deletes.push_back(JsonRequest(Method::kDelete, kube::NamespacePath(name), options));
    }
    controller.Finish(uids, clock.Now() - progress_at);
    client.SendAll(
        deletes.size(), [&](std::size_t i) { return deletes[i]; },
        [&](std::size_t, const Reply& reply) {
          if (!reply.ok()) trouble = ErrorText(reply);
        });
  }
  throw std::runtime_error(
      fmt::format("cannot remove the namespaces labelled {}: {}", Selector(), trouble));
}

std::optional<std::int64_t> LiveNamespaces::RemoveLeaks() const {
  const InspectOptions inspect{.stateless_groups = options_.controller.discovery.stateless_groups};
  absl::StatusOr<OrphanReport> report = FindOrphans(cluster_, inspect);
  if (!report.ok()) {
    options_.on_note("leaks are not counted: " + text::MessageOf(report.status()));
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
