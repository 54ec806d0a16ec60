#include "engine/orphans/late_objects.h"

#include "kube/json_fields.h"
#include "kube/list.h"
#include "nsctl/text.h"

namespace nsctl::controller {
namespace {

// Past the apiserver's limit of 34 s on a create.
constexpr Duration kLastCreateLanded = std::chrono::seconds(35);
constexpr int kMaxScans = 5;
constexpr int kMaxScansWhileKept = 100;
constexpr std::size_t kSampleNames = 5;
constexpr Priority kUnhurried{Lane::kRetry};

}  // namespace

Duration LateObjects::DelayUnder(const ControllerConfig& config) {
  const bool removes = config.remove_late_objects && config.orphan_check_delay > Duration::zero();
  return removes ? std::max(config.orphan_check_delay, kLastCreateLanded)
                 : config.orphan_check_delay;
}

LateObjects::LateObjects(Context& context, DiscoveryCache& discovery, policy::Planner& planner,
                         Impersonator& impersonator, Notify<> on_idle)
    : context_(context),
      discovery_(discovery),
      planner_(planner),
      impersonator_(impersonator),
      on_idle_(std::move(on_idle)),
      delay_(DelayUnder(context.config)) {}

void LateObjects::Add(const NamespaceRef& ns, bool proven_empty,
                      std::optional<WallTime> deleted_at) {
  if (delay_ == Duration::zero()) return;
  lives_[ns.name] = {ns.uid, proven_empty, deleted_at,
                     in_gap_ ? std::nullopt : std::optional(gaps_)};
  Enqueue({ns});
}

void LateObjects::Forget(std::string_view name) {
  if (const auto life = lives_.find(name); life != lives_.end()) lives_.erase(life);
}

void LateObjects::OnRemoved(const NamespaceRef& ns) {
  if (LifeOf(ns) == nullptr) Forget(ns.name);
}

const LateObjects::Life* LateObjects::LifeOf(const NamespaceRef& ns) const {
  const auto life = lives_.find(ns.name);
  return life != lives_.end() && life->second.uid == ns.uid ? &life->second : nullptr;
}

// While the informer was down, the name may have been reused and deleted again unseen. The objects'
// creation times would still show that.
bool LateObjects::IsKnownToBeLate(const Suspect& suspect) const {
  const Life* const life = LifeOf(suspect.scan->ns);
  return life != nullptr && life->proven_empty &&
         (life->gaps == gaps_ || suspect.youngest <= life->deleted_at);
}

void LateObjects::Enqueue(Scan scan) {
  scan.due = context_.clock.Now() + delay_;
  // Gives the rest of a burst time to join its first namespace's round.
  if (!active_) earliest_round_ = std::max(earliest_round_, scan.due + delay_ / 10);
  pending_.push_back(std::move(scan));
  if (!active_) WaitForNextRound();
}

void LateObjects::WaitForNextRound() {
  for (Scan& scan : std::exchange(scans_, {})) {
    const Life* const life = LifeOf(scan.ns);
    if (life == nullptr) continue;
    const bool unfinished = scan.kept ? ++scan.scans_while_kept < kMaxScansWhileKept
                                      : scan.incomplete && ++scan.earlier_scans < kMaxScans;
    scan.incomplete = scan.kept = false;
    // A report alone would only be repeated.
    if (unfinished && context_.config.remove_late_objects) {
      Enqueue(std::move(scan));
    } else {
      Forget(scan.ns.name);
    }
  }
  active_ = !pending_.empty();
  if (!active_) return on_idle_();
  const Duration wait = std::max(pending_.front().due, earliest_round_) - context_.clock.Now();
  activity_ = context_.clock.Schedule(std::max(wait, Duration::zero()), [this] {
    earliest_round_ = context_.clock.Now() + delay_;
    // A late object may be of a type that is new too.
    const TimePoint not_before =
        context_.config.remove_late_objects ? context_.clock.Now() : pending_.front().due - delay_;
    activity_ = discovery_.Get(
        not_before, [this](absl::StatusOr<SnapshotRef> snapshot) { BeginRound(snapshot); });
  });
}

void LateObjects::BeginRound(const absl::StatusOr<SnapshotRef>& snapshot) {
  if (!snapshot.ok()) return WaitForNextRound();
  std::map<std::string, Scan> due;
  for (; !pending_.empty() && pending_.front().due <= context_.clock.Now(); pending_.pop_front()) {
    const Scan& scan = pending_.front();
    if (LifeOf(scan.ns) != nullptr) due[scan.ns.name] = scan;
  }
  if (due.empty()) return WaitForNextRound();
  names_ = std::make_shared<std::vector<std::string>>();
  for (auto& [name, scan] : due) {
    names_->push_back(name);
    scans_.push_back(std::move(scan));
  }
  for (const policy::SweptType& swept : (*snapshot)->types) {
    if (swept.type->can_list && !swept.type->aggregated && !swept.is_alias) {
      unread_.push_back(swept.type);
    }
  }
  Step();
}

void LateObjects::Step() {
  // The objects may belong to a newer namespace of that name, so they count only
  // if the name is free both before and after they are read.
  if (!suspects_.empty()) return IfNameIsFree([this] { ListSuspect(); });
  if (unread_.empty()) return WaitForNextRound();
  const TypeRef type = std::move(unread_.front());
  unread_.pop_front();
  activity_ = CountObjects(
      context_.client, planner_,
      {.type = type,
       .namespaces = names_,
       .priority = kUnhurried,
       .width = context_.config.parallel_deletes},
      [this, type](std::size_t index, absl::StatusOr<policy::ObjectCounts> counts) {
        Scan& scan = scans_[index];
        scan.incomplete = scan.incomplete || !counts.ok();
        if (!counts.ok() || counts->objects == 0) return;
        suspects_.push_back({&scan, type, {scan.ns, type->Name()}});
      },
      [this](std::int64_t) { Step(); });
}

void LateObjects::ListSuspect() {
  Suspect& suspect = suspects_.front();
  activity_ = kube::ListAll(
      context_.client,
      {.path = suspect.type->CollectionPath(suspect.scan->ns.name), .priority = kUnhurried},
      [&suspect](const kube::ObjectMeta& object, std::string_view json) {
        // An earlier scan deleted it, and has reported it.
        if (object.terminating && suspect.scan->earlier_scans > 0) return;
        OrphansFound& found = suspect.found;
        ++found.count;
        if (found.sample_names.size() < kSampleNames) found.sample_names.push_back(object.name);
        if (!object.uid.empty())
          suspect.to_remove.push_back({suspect.type, object.name, object.uid});
        const std::string created =
            kube::TextAt(kube::ParseJson(json), "/metadata/creationTimestamp");
        suspect.youngest =
            std::max(suspect.youngest, text::ParseTimestamp(created).value_or(WallTime::max()));
      },
      [this, &suspect](absl::StatusOr<kube::PageInfo> page) {
        if (!page.ok()) suspect.found.count = 0;
        if (suspect.found.count == 0) return CloseSuspect(page.ok());
        activity_ = impersonator_.Await([this] { IfNameIsFree([this] { Remove(); }); });
      });
}

void LateObjects::Remove() {
  Suspect& suspect = suspects_.front();
  if (!context_.config.remove_late_objects || !IsKnownToBeLate(suspect) ||
      !impersonator_.objection().empty() || suspect.to_remove.empty()) {
    return CloseSuspect(/*complete=*/true);
  }
  activity_ = RemoveOrphans(context_.client,
                            {suspect.scan->ns.name, std::move(suspect.to_remove), kUnhurried,
                             context_.config.test_cluster, impersonator_.user()},
                            [this, &suspect](const std::vector<Change>& changes) {
                              suspect.found.removed =
                                  std::ranges::count_if(changes, [](const Change& change) {
                                    return change.result == Change::Result::kDone ||
                                           change.result == Change::Result::kPending;
                                  });
                              CloseSuspect(suspect.found.removed == suspect.found.count);
                            });
}

void LateObjects::CloseSuspect(bool complete) {
  Suspect& suspect = suspects_.front();
  suspect.scan->incomplete = suspect.scan->incomplete || !complete;
  // What the next scan will find again is reported then.
  if (!complete && suspect.scan->earlier_scans + 1 < kMaxScans) {
    suspect.found.count = suspect.found.removed;
  }
  if (suspect.found.count > 0) context_.observer.OnOrphansFound(suspect.found);
  suspects_.pop_front();
  Step();
}

void LateObjects::IfNameIsFree(std::function<void()> then) {
  Suspect& suspect = suspects_.front();
  kube::Call get{.request = {.target = kube::NamespacePath(suspect.scan->ns.name),
                             .accept = kube::kAcceptMetadata},
                 .priority = kUnhurried};
  activity_ = context_.client.Send(
      std::move(get), [this, &suspect, then = std::move(then)](const kube::Reply& reply) {
        if (kube::SaysObjectIsGone(reply)) return then();
        const auto ns = reply.status.ok() ? reader_.Object(reply.body) : reply.status;
        suspect.scan->kept = ns.ok() && ns->uid == suspect.scan->ns.uid;
        suspect.found.count = 0;
        CloseSuspect(reply.status.ok());
      });
}

}  // namespace nsctl::controller
