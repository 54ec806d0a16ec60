#include "controller/receipts/onlooker.h"

#include "controller/sweep/survey.h"
#include "controller/wait/wait.h"
#include "kube/json_fields.h"

namespace nsctl::controller {
namespace {

// Most namespaces are gone this long after the hold, and cost no request.
constexpr Duration kShortestRest = std::chrono::seconds(2);
// A costly look comes less often, so that it does not slow what it measures.
constexpr Duration kRestPerRequest = std::chrono::milliseconds(100);
// The rest is this part of the youngest namespace's age, which bounds the error of its receipt.
constexpr int kLooksPerAge = 10;
constexpr int kProbesAtOnce = 4;

}  // namespace

Onlooker::Onlooker(Context& context)
    : context_(context),
      selector_(*kube::LabelSelector::Parse(context.config.namespace_selector)),
      planner_({.objects_per_request = context.config.sweep.objects_per_request,
                .request_timeout = context.config.client.request_timeout}),
      discovery_(context),
      receipts_(context, Stage::kWaitingForStock),
      feed_(context, *this) {}

Onlooker::~Onlooker() {
  while (!watched_.empty()) Finish(watched_.begin()->first, Outcome::kAbandoned);
}

void Onlooker::OnSeen(const kube::ObjectMeta& meta, const kube::NamespaceState& state,
                      std::string_view) {
  if (selector_.Matches(state.labels)) return receipts_.OnTerminating({meta.name, meta.uid}, state);
  Finish(meta.name, Outcome::kGone);
  receipts_.Abandon(meta.uid);
}

void Onlooker::OnRemoved(const kube::ObjectMeta& meta, std::string_view) {
  receipts_.OnRemoved(meta.uid);
}

void Onlooker::OnTerminating(const kube::ObjectMeta& meta, const kube::NamespaceState& state,
                             std::string_view json) {
  if (!selector_.Matches(state.labels)) return;
  if (watched_.contains(meta.name) && watched_.at(meta.name).ref.uid != meta.uid) {
    Finish(meta.name, Outcome::kGone);
  }
  const auto [entry, is_new] =
      watched_.try_emplace(meta.name, Watched{{meta.name, meta.uid}, context_.clock.Now()});
  Watched& watched = entry->second;
  watched.failure = kube::RaisedCondition(kube::ParseJson(json), "NamespaceDeletionContentFailure");
  // That is how the stock controller reports pods that have yet to stop.
  if (watched.failure.find("unexpected items still remain") != std::string::npos)
    watched.failure.clear();
  if (!is_new) return;
  receipts_.OnQueued(meta.uid);
  context_.observer.OnQueued(watched.ref);
  if (!looking_ && FirstLookAt(watched) < next_look_) PlanLook();
}

void Onlooker::OnListed(const std::set<std::string>& terminating, NamespaceFeed::Occasion) {
  for (auto next = watched_.begin(); next != watched_.end();) {
    if (const auto entry = next++; !terminating.contains(entry->first))
      Finish(entry->first, Outcome::kGone);
  }
  receipts_.OnListed();
}

TimePoint Onlooker::FirstLookAt(const Watched& watched) const {
  return std::max(watched.first_seen + context_.config.hold + kShortestRest,
                  last_look_ + std::max(kShortestRest, cost_ * kRestPerRequest));
}

void Onlooker::PlanLook() {
  const TimePoint now = context_.clock.Now();
  activity_.clear();
  next_look_ = TimePoint::max();
  for (const auto& [name, watched] : watched_) {
    const Duration rest =
        std::min((now - watched.first_seen) / kLooksPerAge, context_.config.backoff.max);
    next_look_ = std::min(
        next_look_, std::max(FirstLookAt(watched), watched.looks == 0 ? now : last_look_ + rest));
  }
  if (watched_.empty()) return;
  activity_.push_back(context_.clock.Schedule(next_look_ - now, [this] {
    const TimePoint due = context_.clock.Now();
    if (std::ranges::none_of(watched_,
                             [&](const auto& entry) { return FirstLookAt(entry.second) <= due; })) {
      return PlanLook();
    }
    looking_ = true;
    activity_.push_back(discovery_.Get(due - context_.config.discovery.max_age,
                                       [this](const auto& snapshot) { Look(snapshot); }));
  }));
}

void Onlooker::Look(const absl::StatusOr<SnapshotRef>& snapshot) {
  const TimePoint now = context_.clock.Now();
  for (auto& [name, watched] : watched_) {
    if (FirstLookAt(watched) > now) continue;
    watched.findings = {.discovery = snapshot};
    context_.observer.OnPassStarted({watched.ref, ++watched.looks});
  }
  last_look_ = now;
  cost_ = 0;
  if (snapshot.ok()) {
    for (const policy::SweptType& type : (*snapshot)->types) {
      if (type.type->can_list && !type.is_alias) Survey(type);
    }
  }
  if (surveys_ == 0) Conclude();
}

void Onlooker::Survey(const policy::SweptType& type) {
  const auto names = std::make_shared<std::vector<std::string>>();
  for (const auto& [name, watched] : watched_) {
    if (watched.findings && (!watched.types || watched.types->contains(type.name)))
      names->push_back(name);
  }
  if (names->empty()) return;
  ++surveys_;
  const auto answer = [this, names, its_type = type.type](std::size_t index,
                                                          absl::StatusOr<policy::Tally> tally) {
    const auto entry = watched_.find((*names)[index]);
    if (entry == watched_.end() || !entry->second.findings) return;
    std::vector<policy::Leftover>& leftovers = entry->second.findings->leftovers;
    if (absl::IsPermissionDenied(tally.status())) {
      entry->second.fully_counted = false;
    } else if (!tally.ok()) {
      leftovers.push_back({its_type, {}, text::Cannot("list " + its_type->Name(), tally.status())});
    } else if (tally->objects > 0) {
      leftovers.push_back({its_type, *std::move(tally)});
    }
  };
  activity_.push_back(RunSurvey(context_.client, planner_,
                                {.type = type.type,
                                 .namespaces = names,
                                 .whole = true,
                                 .priority = {Lane::kRetry},
                                 .width = kProbesAtOnce},
                                answer, [this](std::int64_t cost) {
                                  cost_ += cost;
                                  if (--surveys_ == 0) Conclude();
                                }));
}

void Onlooker::Conclude() {
  looking_ = false;
  PlanLook();
  for (auto& [name, watched] : watched_) {
    if (watched.findings) Report(watched);
  }
}

void Onlooker::Report(Watched& watched) {
  policy::Findings findings = *std::exchange(watched.findings, std::nullopt);
  if (!findings.DiscoveryFailed()) {
    watched.types.emplace();
    for (const policy::Leftover& left : findings.leftovers)
      watched.types->insert(left.type->Name());
  }
  // What has not been deleted yet holds nothing up, whatever its finalizers.
  findings.partial = std::erase_if(findings.leftovers,
                                   [](const policy::Leftover& left) {
                                     return left.tally && left.tally->held == 0;
                                   }) > 0 ||
                     !watched.fully_counted;
  std::ranges::sort(findings.leftovers, {},
                    [](const policy::Leftover& left) { return left.type->Name(); });
  Blocked event = Summarize(findings, absl::OkStatus());
  if (!watched.failure.empty()) {
    event.reason = std::max(event.reason, BlockReason::kRequestFailed);
    event.message = watched.failure + (event.message.empty() ? "" : "; " + event.message);
  }
  if (event.message.empty()) event.message = "the cluster's controller has yet to finish";
  event.ns = watched.ref;
  event.changed = std::exchange(watched.last_message, event.message) != event.message;
  event.pass_duration = context_.clock.Now() - last_look_;
  event.retry_in = std::max(next_look_ - context_.clock.Now(), Duration::zero());
  receipts_.OnBlocked(event);
  context_.observer.OnBlocked(event);
}

void Onlooker::Finish(const std::string& name, Outcome outcome) {
  const auto entry = watched_.extract(name);
  if (!entry) return;
  const Watched& watched = entry.mapped();
  context_.observer.OnFinished({watched.ref, outcome, context_.clock.Now() - watched.first_seen});
  receipts_.OnFinished(watched.ref.uid, outcome);
}

}  // namespace nsctl::controller
