#include "engine/sweep/pass.h"

#include "engine/sweep/delete_collection.h"

namespace nsctl::controller {

Pass::~Pass() {
  for (const TypeId type : queued_) census_.UnexpectProof(type);
  for (const auto& [type, deleter] : deletes_) census_.UnexpectProof(type);
}

void Pass::Start(const absl::StatusOr<SnapshotRef>& snapshot) {
  if (!snapshot.ok()) return End({.findings = {.discovery = snapshot}});
  if (is_clearing()) {
    state_.emplace(*snapshot, policy::Clearing());
  } else if (services_.context.config.observe) {
    state_.emplace(*snapshot, params_.recheck, policy::Observing());
  } else {
    state_.emplace(*snapshot, params_.recheck);
  }
  Advance();
}

// Deletes that have begun are awaited. One that was cancelled could still land after the finalize,
// in a new namespace of the same name.
void Pass::Stop() {
  stopped_ = true;
  for (const TypeId type : std::exchange(queued_, {})) census_.UnexpectProof(type);
  slots_.clear();
  Advance();
}

void Pass::OnRead(TypeId type, absl::StatusOr<policy::ObjectCounts> counts) {
  state_->OnRead(type, std::move(counts), services_.context.clock.Now());
  TellCount();
  Advance();
}

// A recheck reads too few types to know.
void Pass::TellCount() const {
  if (!params_.on_counted || params_.recheck != nullptr) return;
  if (const std::optional<policy::ObjectTally> tally = state_->Tally()) params_.on_counted(*tally);
}

void Pass::Advance() {
  if (stopped_)
    return deletes_.empty()
               ? End({policy::Conclusion::kNeedsFullPass, {.discovery = SnapshotRef()}})
               : void();
  while (const std::optional<policy::Step> step = state_->Next()) {
    switch (step->kind) {
      case policy::Step::Kind::kDelete:
        queued_.push_back(step->type);
        census_.ExpectProof(step->type);
        AwaitSlots();
        break;
      case policy::Step::Kind::kProve:
        census_.AskProof(step->type, member_, state_->At(step->type).objects.value_or(0),
                         step->delay);
        break;
      case policy::Step::Kind::kConclude:
        auto [conclusion, findings] = state_->Conclude(name());
        return End({conclusion, std::move(findings)});
    }
  }
}

policy::CollectionPlan Pass::PlanFor(TypeId type) const {
  const policy::PassState::Entry& entry = state_->At(type);
  const policy::SweptType& swept = census_.TypeOf(type);
  policy::CollectionFacts facts{.objects = entry.objects,
                                .page_size = services_.context.config.client.page_size,
                                .last_attempt = entry.deletes == policy::PassState::kMaxDeletes,
                                .lane = priority_.lane};
  // A later pass sends what stock would, in case only that is allowed.
  facts.cheaper_by_uid =
      params_.is_first && entry.counts &&
      std::ssize(entry.counts->named) <= services_.MostByUidUnderFence(*swept.type);
  if (const auto reduced = reduced_pages_.find(swept.name); reduced != reduced_pages_.end()) {
    facts.reduced_page = reduced->second;
  }
  if (services_.context.config.sweep.split_collections && facts.objects > policy::kFewObjects) {
    facts.share = services_.writes.ShareOfWindow();
  }
  return services_.Plan(params_.ns, *swept.type, facts);
}

void Pass::AwaitSlots() {
  for (const TypeId type : queued_) {
    const Lane lane = PlanFor(type).lane;
    if (slots_.contains(lane)) continue;
    slots_[lane] = services_.context.limiter.AwaitSlot(
        {lane, priority_.work_began, params_.ns.writer.key()}, [this, lane] { OnSlot(lane); });
  }
}

// A type may have changed lanes while it waited.
void Pass::OnSlot(Lane lane) {
  slots_.erase(lane);
  // Its label may have been taken off.
  if (is_clearing() && !services_.MayClearEarly(params_.ns)) return Stop();
  const auto next =
      std::ranges::find_if(queued_, [&](TypeId type) { return PlanFor(type).lane == lane; });
  if (next != queued_.end()) {
    const TypeId type = *next;
    queued_.erase(next);
    const policy::PassState::Entry& entry = state_->At(type);
    DeleteCollectionParams deleter{
        .type = census_.TypeOf(type).type,
        .plan = PlanFor(type),
        .work_began = *priority_.work_began,
        // The cache ignores `limit`, so only for a collection that is known to be small.
        .may_be_stale = params_.is_first && entry.deletes == 1 && entry.objects,
        .release = services_.context.config.test_cluster && entry.has_built_in_finalizers};
    if (entry.counts) deleter.listed = {entry.counts->named, entry.read_at};
    deleter.on_accepted = [this, type](std::int64_t objects) {
      state_->OnDeletesAccepted(type, objects);
      TellCount();
    };
    deletes_[type] =
        DeleteCollection(services_, params_.ns, std::move(deleter),
                         [this, type](absl::Status status) { OnDeleted(type, status); });
  }
  AwaitSlots();
}

void Pass::OnDeleted(TypeId type, const absl::Status& status) {
  deletes_.erase(type);
  census_.UnexpectProof(type);
  const policy::SweptType& swept = census_.TypeOf(type);
  if (status.ok()) {
    services_.planner.Deleted(*swept.type, state_->At(type).objects.value_or(0));
    reduced_pages_.erase(swept.name);
  } else if (absl::IsDeadlineExceeded(status)) {
    reduced_pages_[swept.name] = SmallerPage(PlanFor(type));
  }
  state_->OnDeleted(type, status);
  Advance();
}

void Pass::End(PassResult result) {
  if (ending_) return;
  result.reduced_pages = reduced_pages_;
  ending_ = services_.context.clock.Schedule(
      Duration::zero(),
      [this, result = std::move(result)]() mutable { params_.done(std::move(result)); });
}

}  // namespace nsctl::controller
