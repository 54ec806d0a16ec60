#include "tools/delete.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "tools/drain.h"
#include "tools/inventory.h"
#include "tools/last_look.h"
#include "tools/namespaces.h"
#include "tools/sweeper.h"

namespace nsctl::tools {
namespace {

// The controller's word is not enough: a namespace may go before it is seen, or
// outlast its finalize. So the cluster is asked, this often and when all seems done.
constexpr Duration kPresenceInterval = std::chrono::seconds(1);

// For more namespaces than this, one list is cheaper than a read of each.
constexpr std::size_t kMostPresenceReads = 10;

// The first refusal may be only an expired credential, which is then renewed.
constexpr int kRefusalsBeforeGivingUp = 2;

// Counting finalizers is a courtesy, and must not keep departures from being noticed for long.
constexpr Duration kLongestFinalizerCount = std::chrono::seconds(5);

constexpr int kMostDeleteAttempts = 10;

const char* DescribeBlockReason(BlockReason reason) {
  switch (reason) {
    case BlockReason::kPodsTerminating:
      return "pods to stop";
    case BlockReason::kFinalizers:
      return "finalizers";
    case BlockReason::kRequestFailed:
      return "a failed request to be retried";
    case BlockReason::kDiscoveryFailed:
      return "an API that is down";
    case BlockReason::kLeftToStock:
      return "the stock controller to finalize";
    case BlockReason::kContentRemains:
      break;
  }
  return "objects to go";
}

class Deletion {
 public:
  Deletion(BlockingClient& client, const DeletionPlan& plan, const DeleteOptions& options,
           const DeleteExtras& extras)
      : client_(client),
        plan_(plan),
        namespaces_(plan.namespaces),
        options_(options),
        extras_(extras),
        sweeper_(client, options) {
    for (const NamespaceRef& ns : namespaces_) {
      report_.changes.push_back({AsObject(ns), Change::Result::kFailed});
    }
  }

  absl::StatusOr<DeletionReport> Run() {
    const Handle timeout =
        options_.timeout > Duration::zero() ? client_.GiveUpAfter(options_.timeout) : Handle();
    const Handle failure = client_.GiveUpWhen([this] { return !sweeper_.failure().ok(); });
    if (options_.drain) {
      // The controller's refusals must come first, but its sweep of a namespace that is already
      // terminating would take what the drain needs. So it is tried on no namespace.
      absl::Status tried =
          extras_.wait ? Sweeper(client_, options_).Start({{.uid = "none"}}) : absl::OkStatus();
      if (!tried.ok()) return tried;
      if (!DrainFirst()) return std::move(report_);
    }
    if (extras_.wait) {
      if (absl::Status started = sweeper_.Start(namespaces_); !started.ok()) return started;
    }
    SendDeletes();
    const ControllerConfig& config = options_.controller;
    if (config.remove_late_objects && config.orphan_check_delay > Duration::zero() &&
        !awaited_.empty() && client_.Run(MayStallCreates(client_))) {
      report_.need_last_look = Awaited();
    }
    if (!extras_.wait) return std::move(report_);
    if (extras_.on_finalizers) CountFinalizers();
    while (!awaited_.empty() && !client_.GaveUp()) AwaitDepartures();
    if (!sweeper_.failure().ok()) return sweeper_.failure();

    for (const std::size_t index : awaited_) {
      const auto pass = sweeper_.blocked().find(namespaces_[index].uid);
      report_.stuck[namespaces_[index].name] =
          pass == sweeper_.blocked().end() ? "" : pass->second.message;
    }
    return std::move(report_);
  }

 private:
  bool DrainFirst() {
    DrainReport drain =
        Drain(client_, plan_, options_, [this](const std::string& awaited) { Report(awaited); });
    report_.drained = std::move(drain.changes);
    spared_ = std::move(drain.spared);
    if (drain.status.ok()) return true;
    report_.drain_ran_out_of_time = client_.GaveUp();
    for (Change& change : report_.changes) {
      change.detail = "it was left as it was; " + MessageOf(drain.status);
    }
    return false;
  }

  void SendDeletes() {
    Report("");
    std::vector<std::size_t> unsettled(namespaces_.size());
    std::iota(unsettled.begin(), unsettled.end(), 0);
    for (int attempt = 0; attempt < kMostDeleteAttempts && !unsettled.empty(); ++attempt) {
      unsettled = TryDeletes(unsettled);
    }
    if (extras_.wait) Report(DescribeAwaited());
  }

  // Returns those that changed between their read and their DELETE.
  std::vector<std::size_t> TryDeletes(const std::vector<std::size_t>& indexes) {
    std::vector<NamespaceRef> asked;
    asked.reserve(indexes.size());
    for (const std::size_t index : indexes) asked.push_back(namespaces_[index]);
    // The labels that let it be deleted must still be there when the DELETE lands.
    std::vector<absl::StatusOr<Json>> objects(asked.size(), Json());
    if (!plan_.label_selector.empty() || !options_.controller.namespace_selector.empty()) {
      objects = client_.Run(ReadAgain(client_, asked));
    }
    std::vector<kube::Call> calls;
    std::vector<std::size_t> sent;
    auto object = objects.begin();
    for (const std::size_t index : indexes) {
      const absl::StatusOr<Json>& now = *object++;
      const NamespaceRef& ns = namespaces_[index];
      std::string& why = spared_[ns.name];
      if (why.empty() && now.ok() && now->is_object()) why = WhySpared(*now, plan_, options_);
      if (!why.empty()) {
        Settle(index,
               plan_.label_selector.empty() ? Change::Result::kFailed : Change::Result::kSkipped,
               why);
      } else if (!now.ok()) {
        report_.changes[index] = ChangeFromError(AsObject(ns), now.status());
      } else {
        calls.push_back(
            DeleteByUid(kube::NamespacePath(ns.name), ns.uid,
                        {.resource_version = TextAt(*now, "/metadata/resourceVersion")}));
        sent.push_back(index);
      }
    }
    std::vector<std::size_t> changed;
    auto next = sent.begin();
    for (const absl::StatusOr<Json>& reply : client_.Run(client_.SendAll(calls))) {
      const std::size_t index = *next++;
      if (reply.ok() || IsTerminatingAnyway(index, reply.status())) {
        Settle(index, Change::Result::kPending, "it is still terminating");
        awaited_.insert(index);
      } else if (absl::IsAborted(reply.status()) &&
                 report_.changes[index].result == Change::Result::kFailed) {
        changed.push_back(index);
      }
    }
    return changed;
  }

  // A conflict means a reused name or, on old servers, a namespace that is already
  // terminating. Whoever may not delete one that is can still wait for it.
  bool IsTerminatingAnyway(std::size_t index, const absl::Status& refusal) {
    const absl::StatusOr<Json> now = client_.Run(ReadOneAgain(client_, namespaces_[index]));
    if (now.ok() && IsTerminating(*now)) return true;
    if (absl::IsNotFound(now.status())) {
      Settle(index, Change::Result::kSkipped, "it had already gone");
    } else {
      Settle(index, Change::Result::kFailed, MessageOf(refusal));
    }
    return false;
  }

  void CountFinalizers() {
    const Handle limit = client_.GiveUpAfter(kLongestFinalizerCount);
    const Handle moot =
        client_.GiveUpWhen([this] { return sweeper_.finished() >= awaited_.size(); });
    const absl::StatusOr<kube::Discovered> discovered = client_.Run(client_.Discover());
    if (!discovered.ok()) return;
    extras_.on_finalizers(CountClaims(
        client_.Run(TakeInventory(client_, *discovered, NamesOf(Awaited()), /*max_samples=*/0))));
  }

  void AwaitDepartures() {
    client_.Pause(kPresenceInterval,
                  [this] { return sweeper_.finished() - finished_at_check_ >= awaited_.size(); });
    finished_at_check_ = sweeper_.finished();
    if (awaited_.size() <= kMostPresenceReads || !CheckByList()) CheckOneByOne();
    if (!client_.GaveUp()) Report(DescribeAwaited());
  }

  // False if the namespaces may not be listed.
  bool CheckByList() {
    std::set<std::string> present;
    const absl::Status listed = client_.Run(client_.List(
        {.path = std::string(kube::kNamespacesPath)},
        [&present](const kube::ObjectMeta& meta, std::string_view) { present.insert(meta.uid); }));
    if (IsRefusal(listed)) return false;
    for (const std::size_t index : std::set(awaited_)) {
      const bool is_gone = listed.ok() && !present.contains(namespaces_[index].uid);
      Observe(index, is_gone ? absl::NotFoundError("") : listed);
    }
    return true;
  }

  void CheckOneByOne() {
    const std::set<std::size_t> asked = awaited_;
    auto index = asked.begin();
    for (const absl::StatusOr<Json>& now : client_.Run(ReadAgain(client_, Awaited()))) {
      Observe(*index++, now.status());
    }
  }

  static bool IsRefusal(const absl::Status& status) {
    return absl::IsPermissionDenied(status) || absl::IsUnauthenticated(status);
  }

  void Observe(std::size_t index, const absl::Status& read) {
    refusals_[index] = IsRefusal(read) ? refusals_[index] + 1 : 0;
    if (absl::IsNotFound(read)) {
      Settle(index, Change::Result::kDone, "");
      report_.durations[namespaces_[index].name] = client_.clock().Now() - started_at_;
      awaited_.erase(index);
    } else if (refusals_[index] >= kRefusalsBeforeGivingUp) {
      Settle(index, Change::Result::kPending,
             "it is being deleted, but you may no longer read it, as when your rights go with it; "
             "whether it has gone is unknown");
      awaited_.erase(index);
    } else if (read.ok()) {
      Settle(index, Change::Result::kPending, "it is still terminating");
    } else if (!client_.GaveUp()) {
      Settle(index, Change::Result::kPending,
             "it is being deleted, but could not be read: " + MessageOf(read));
    }
  }

  void Settle(std::size_t index, Change::Result result, std::string detail) {
    report_.changes[index] = {AsObject(namespaces_[index]), result, std::move(detail)};
  }

  std::vector<NamespaceRef> Awaited() const {
    std::vector<NamespaceRef> awaited;
    awaited.reserve(awaited_.size());
    for (const std::size_t index : awaited_) awaited.push_back(namespaces_[index]);
    return awaited;
  }

  const char* WhatIsAwaited(const std::string& uid) const {
    if (!sweeper_.running()) return "the cluster's controller";
    if (sweeper_.HasFinished(uid)) return "the Namespace's own finalizers";
    const auto pass = sweeper_.blocked().find(uid);
    if (pass != sweeper_.blocked().end()) {
      const bool lacks_rights = pass->second.message.find(kRbacRefusal) != std::string::npos;
      return lacks_rights ? "the cluster's controller" : DescribeBlockReason(pass->second.reason);
    }
    return sweeper_.HasBegun(uid) ? "the sweep or the finalize" : "the sweep to begin";
  }

  std::string DescribeAwaited() const {
    std::map<std::string, int> counts;
    for (const std::size_t index : awaited_) ++counts[WhatIsAwaited(namespaces_[index].uid)];
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [what, count] : counts) {
      parts.push_back(counts.size() == 1 ? what : fmt::format("{} ({})", what, count));
    }
    return fmt::format("{}", fmt::join(parts, ", "));
  }

  void Report(const std::string& awaited) {
    DeleteProgress progress{.total = namespaces_.size(), .blocked = sweeper_.blocked().size()};
    progress.gone = std::ranges::count_if(report_.changes, [](const Change& change) {
      return change.result == Change::Result::kDone || change.result == Change::Result::kSkipped;
    });
    if (options_.on_progress && progress != reported_) options_.on_progress(progress);
    if (extras_.on_status) extras_.on_status(progress, awaited);
    reported_ = progress;
  }

  BlockingClient& client_;
  const DeletionPlan& plan_;
  const std::vector<NamespaceRef>& namespaces_;
  const DeleteOptions& options_;
  const DeleteExtras& extras_;
  const TimePoint started_at_ = client_.clock().Now();
  Sweeper sweeper_;
  DeletionReport report_;
  // By name, with the reason.
  std::map<std::string, std::string> spared_;
  // Indexes of the namespaces that are being deleted and can still be seen.
  std::set<std::size_t> awaited_;
  // Reads refused in a row, by index.
  std::map<std::size_t, int> refusals_;
  std::size_t finished_at_check_ = 0;
  DeleteProgress reported_;
};

}  // namespace

absl::StatusOr<DeletionReport> DeleteNamespaces(BlockingClient& client, const DeletionPlan& plan,
                                                const DeleteOptions& options,
                                                const DeleteExtras& extras) {
  for (const NamespaceRef& ns : plan.namespaces) {
    if (ns.uid.empty()) return absl::InvalidArgumentError("namespace " + ns.name + " has no UID");
  }
  if (absl::Status allowed = CheckPlan(client, plan, options); !allowed.ok()) return allowed;
  // A controller that is given no UIDs would take on every namespace.
  if (plan.namespaces.empty()) return DeletionReport();
  return Deletion(client, plan, options, extras).Run();
}

}  // namespace nsctl::tools
