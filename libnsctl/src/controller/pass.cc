#include "controller/pass.h"

#include "controller/write/purge.h"

namespace nsctl::controller {
namespace {

constexpr int kSmallestUsefulPage = 8;

}  // namespace

Pass::~Pass() {
  for (const TypeId type : queued_) census_.UnexpectProof(type);
  for (const auto& [type, purge] : purges_) census_.UnexpectProof(type);
}

void Pass::Start(const absl::StatusOr<SnapshotRef>& snapshot) {
  if (!snapshot.ok()) return End({.findings = {.discovery = snapshot}});
  is_clearing() ? ledger_.emplace(*snapshot, policy::Clearing())
                : ledger_.emplace(*snapshot, order_.recheck);
  Advance();
}

// Deletes that have begun are seen through, as one that was dropped could still land
// after the finalize, in the name's next owner.
void Pass::StopAt(TimePoint time) {
  Clock& clock = services_.context.clock;
  stop_ = clock.Schedule(time - clock.Now(), [this] {
    stopped_ = true;
    for (const TypeId type : std::exchange(queued_, {})) census_.UnexpectProof(type);
    claims_.clear();
    Advance();
  });
}

void Pass::OnRead(TypeId type, absl::StatusOr<policy::Tally> tally) {
  ledger_->OnRead(type, std::move(tally), services_.context.clock.Now());
  Advance();
}

void Pass::Advance() {
  if (stopped_)
    return purges_.empty() ? End({policy::Conclusion::kNeedsFullPass, {.discovery = SnapshotRef()}})
                           : void();
  while (const std::optional<policy::Step> step = ledger_->Next()) {
    switch (step->kind) {
      case policy::Step::Kind::kDelete:
        queued_.push_back(step->type);
        census_.ExpectProof(step->type);
        ClaimTurns();
        break;
      case policy::Step::Kind::kProve:
        census_.AskProof(step->type, member_, ledger_->At(step->type).objects.value_or(0),
                         step->delay);
        break;
      case policy::Step::Kind::kConclude:
        auto [conclusion, findings] = ledger_->Conclude(name());
        return End({conclusion, std::move(findings)});
    }
  }
}

policy::CollectionFacts Pass::FactsOf(TypeId type) const {
  const policy::Ledger::Entry& entry = ledger_->At(type);
  const std::string& type_name = census_.TypeOf(type).name;
  const int full_page = services_.context.config.client.page_size;
  const auto reduced = order_.ns.reduced_pages.find(type_name);
  const int page = reduced != order_.ns.reduced_pages.end() ? reduced->second : full_page;
  return {
      .objects = entry.objects,
      .page_size = page,
      .pages_too_slow = page < std::min(kSmallestUsefulPage, full_page),
      .name_may_change_hands = services_.NameMayChangeHands(order_.ns),
      .last_attempt = entry.deletes == policy::Ledger::kMaxDeletes,
      .stalled = services_.stalls.StalledLately(type_name, name(), services_.context.clock.Now()),
      .lane = priority_.lane};
}

Lane Pass::LaneOf(TypeId type) const {
  const policy::CollectionFacts facts = FactsOf(type);
  return ChooseLane(ChooseMethod(*census_.TypeOf(type).type, facts), facts);
}

void Pass::ClaimTurns() {
  for (const TypeId type : queued_) {
    const Lane lane = LaneOf(type);
    if (claims_.contains(lane)) continue;
    claims_[lane] = services_.scheduler.Claim(order_.ns, {lane, priority_.work_began},
                                              [this, lane] { OnTurn(lane); });
  }
}

// A type may have changed lanes while it waited.
void Pass::OnTurn(Lane lane) {
  Handle turn = std::move(claims_.extract(lane).mapped());
  const auto next =
      std::ranges::find_if(queued_, [&](TypeId type) { return LaneOf(type) == lane; });
  if (next != queued_.end()) {
    const TypeId type = *next;
    queued_.erase(next);
    const policy::Ledger::Entry& entry = ledger_->At(type);
    PurgeOrder purge{
        .type = census_.TypeOf(type).type,
        .facts = FactsOf(type),
        .work_began = *priority_.work_began,
        // The cache ignores `limit`, so only for a collection that is known to be small.
        .may_be_stale = order_.is_first && entry.deletes == 1 && entry.objects,
        .release = services_.context.config.test_cluster && entry.has_built_in_finalizers};
    if (entry.tally) purge.listed = {entry.tally->named, entry.read_at};
    purges_[type] = RunPurge(services_, order_.ns, std::move(purge), std::move(turn),
                             [this, type](absl::Status status) { OnDeleted(type, status); });
  }
  ClaimTurns();
}

void Pass::OnDeleted(TypeId type, const absl::Status& status) {
  purges_.erase(type);
  census_.UnexpectProof(type);
  const policy::SweptType& swept = census_.TypeOf(type);
  const std::optional<std::int64_t> objects = ledger_->At(type).objects;
  if (status.ok()) {
    services_.planner.Deleted(*swept.type, objects.value_or(0));
    order_.ns.reduced_pages.erase(swept.name);
  } else if (absl::IsDeadlineExceeded(status)) {
    const int page = FactsOf(type).page_size;
    order_.ns.reduced_pages[swept.name] =
        std::max<int>(1, std::min<std::int64_t>(page, objects.value_or(page)) / 4);
  }
  ledger_->OnDeleted(type, status);
  Advance();
}

void Pass::End(PassResult result) {
  if (ending_) return;
  ending_ = services_.context.clock.Schedule(
      Duration::zero(),
      [this, result = std::move(result)]() mutable { order_.done(std::move(result)); });
}

}  // namespace nsctl::controller
