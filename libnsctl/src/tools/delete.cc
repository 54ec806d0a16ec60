#include "nsctl/delete.h"

#include <algorithm>
#include <optional>
#include <set>

#include "nsctl/controller.h"
#include "tools/deletion_plan.h"

namespace nsctl::tools {
namespace {

// The controller's word is not enough: a namespace may go before it is seen, or
// outlast its finalize. So the cluster is asked, this often and when all seems done.
constexpr Duration kPresenceInterval = std::chrono::seconds(1);

// For more namespaces than this, one list is cheaper than a read of each.
constexpr std::size_t kMostPresenceReads = 10;

class Deletion final : public Observer {
 public:
  Deletion(Session& session, const DeletionPlan& plan, const DeleteOptions& options)
      : session_(session), options_(options) {
    for (const NamespaceRef& ns : plan.namespaces) {
      changes_.push_back({{.type = "namespaces", .name = ns.name, .uid = ns.uid},
                          Change::Result::kPending,
                          "it was still terminating at the timeout"});
    }
  }

  absl::StatusOr<std::vector<Change>> Run() {
    ControllerConfig config = options_.controller;
    config.namespace_selector.clear();
    config.leader_election = {};
    config.orphan_check_delay = Duration::zero();
    config.namespace_uids.clear();
    for (const Change& change : changes_) config.namespace_uids.push_back(change.object.uid);
    auto controller = Controller::Start(session_.loop().connection(), config, this);
    if (!controller.ok()) return controller.status();

    if (options_.timeout > Duration::zero()) session_.ExpireAfter(options_.timeout);
    // A cluster that is no test cluster is refused before anything is deleted.
    if (config.test_cluster) WaitUntil([this] { return synced_; });
    if (!stopped_) SendDeletes();
    while (!Pending().empty() && !stopped_ && !session_.expired()) AwaitDepartures();

    // The controller must let go of the connection before the loop goes.
    (*controller)->Stop();
    session_.loop().RunUntil([this] { return stopped_.has_value(); });
    controller->reset();
    bool drained = false;
    session_.client().clock().Post([&drained] { drained = true; });
    session_.loop().RunUntil([&drained] { return drained; });
    if (!stopped_->ok()) return *stopped_;
    return std::move(changes_);
  }

 private:
  void OnSynced() override { synced_ = true; }
  void OnStopped(const absl::Status& status) override { stopped_ = status; }
  void OnBlocked(const Blocked& event) override { blocked_.insert(event.ns.uid); }
  void OnFinished(const Finished& event) override {
    blocked_.erase(event.ns.uid);
    ++finished_since_check_;
  }
  void OnWarning(const std::string& message) override {
    if (options_.on_warning) options_.on_warning(message);
  }

  void WaitUntil(const std::function<bool()>& done) {
    session_.loop().RunUntil([&] { return done() || stopped_ || session_.expired(); });
  }

  std::vector<Change*> Pending() {
    std::vector<Change*> pending;
    for (Change& change : changes_) {
      if (change.result == Change::Result::kPending) pending.push_back(&change);
    }
    return pending;
  }

  void SendDeletes() {
    Report();
    std::vector<kube::Call> calls;
    calls.reserve(changes_.size());
    for (const Change& change : changes_) {
      calls.push_back(DeleteByUid(kube::NamespacePath(change.object.name), change.object.uid));
    }
    const std::vector<absl::StatusOr<Json>> replies = session_.SendAll(calls);
    for (std::size_t index = 0; index < changes_.size(); ++index) {
      if (!replies[index].ok()) OnRefused(replies[index].status(), changes_[index]);
    }
    Report();
  }

  // A conflict means a reused name or, on old servers, a namespace that is already
  // terminating. Whoever may not delete one that is can still wait for it.
  void OnRefused(const absl::Status& refusal, Change& change) {
    const absl::StatusOr<Json> now = session_.Get(kube::NamespacePath(change.object.name));
    if (HasLeft(now, change)) {
      change = {change.object, Change::Result::kSkipped, "it had already gone"};
    } else if (!now.ok() || !IsTerminating(*now)) {
      change = {change.object, Change::Result::kFailed, std::string(refusal.message())};
    }
  }

  static bool HasLeft(const absl::StatusOr<Json>& now, const Change& change) {
    return now.ok() ? TextAt(*now, "/metadata/uid") != change.object.uid
                    : absl::IsNotFound(now.status());
  }

  void AwaitDepartures() {
    const std::vector<Change*> pending = Pending();
    bool due = false;
    const Handle timer =
        session_.client().clock().Schedule(kPresenceInterval, [&due] { due = true; });
    WaitUntil([&] { return due || finished_since_check_ >= pending.size(); });
    finished_since_check_ = 0;
    for (Change* change : Departed(pending)) *change = {change->object, Change::Result::kDone};
    Report();
  }

  // A failed read shows no departure; the next round asks again.
  std::vector<Change*> Departed(std::vector<Change*> pending) {
    if (pending.size() <= kMostPresenceReads) {
      std::erase_if(pending, [this](const Change* change) {
        return !HasLeft(session_.Get(kube::NamespacePath(change->object.name)), *change);
      });
      return pending;
    }
    std::set<std::string> present;
    const absl::Status listed = session_.List(
        {.path = std::string(kube::kNamespacesPath)},
        [&present](const kube::ObjectMeta& meta, std::string_view) { present.insert(meta.uid); });
    std::erase_if(pending, [&](const Change* change) {
      return !listed.ok() || present.contains(change->object.uid);
    });
    return pending;
  }

  void Report() {
    DeleteProgress progress{.total = changes_.size(), .blocked = blocked_.size()};
    progress.gone = std::ranges::count_if(changes_, [](const Change& change) {
      return change.result == Change::Result::kDone || change.result == Change::Result::kSkipped;
    });
    if (options_.on_progress && progress != reported_) options_.on_progress(progress);
    reported_ = progress;
  }

  Session& session_;
  const DeleteOptions& options_;
  std::vector<Change> changes_;
  std::set<std::string> blocked_;
  std::size_t finished_since_check_ = 0;
  DeleteProgress reported_;
  bool synced_ = false;
  std::optional<absl::Status> stopped_;
};

}  // namespace
}  // namespace nsctl::tools

absl::StatusOr<std::vector<nsctl::Change>> nsctl::DeleteNamespaces(const ClusterConfig& cluster,
                                                                   const DeletionPlan& plan,
                                                                   const DeleteOptions& options) {
  for (const NamespaceRef& ns : plan.namespaces) {
    if (auto allowed = tools::CheckDeletable(ns.name, options); !allowed.ok()) return allowed;
    if (ns.uid.empty()) return absl::InvalidArgumentError("namespace " + ns.name + " has no UID");
  }
  // A controller that is given no UIDs would take on every namespace.
  if (plan.namespaces.empty()) return std::vector<Change>();
  const auto session = tools::OpenForDeletion(cluster, options);
  if (!session.ok()) return session.status();
  return tools::Deletion(**session, plan, options).Run();
}
