#include "engine/sweep/census.h"

namespace nsctl::controller {
namespace {

// A round of proof stops waiting for stragglers once no namespace has joined it for this long. Many
// stragglers mean that they are in a queue, which pauses whenever other reads and writes go first.
constexpr Duration kProofPatience = std::chrono::milliseconds(250);
constexpr Duration kPatiencePerStraggler = std::chrono::milliseconds(2);
// After this long, a round also starts once half of the namespaces have joined it, and have deleted
// as many objects as it would list. So all such rounds together list no more than was deleted.
constexpr Duration kProofInterval = std::chrono::seconds(1);
// A large backlog would then go in a few late waves. So after this long, a round starts for each
// sixteenth of the type's objects that have been deleted. Those rounds list each object up to eight
// times, which costs 10,000 namespaces about 5% of their time.
constexpr Duration kWaveInterval = std::chrono::seconds(5);
constexpr std::int64_t kWaves = 16;
// Bounds the queued requests of a census that asks each namespace for each type.
constexpr std::int64_t kMaxQueuedProbes = 1024;

}  // namespace

std::shared_ptr<const Census::Audience> Census::Gather(std::vector<Member> members) const {
  std::erase_if(members, [this](Member member) { return record_of_(member) == nullptr; });
  std::vector<std::pair<std::string_view, Member>> named;
  named.reserve(members.size());
  for (const Member member : members) named.emplace_back(record_of_(member)->ref.name, member);
  std::ranges::sort(named);
  auto audience = std::make_shared<Audience>();
  for (const auto& [name, member] : named) {
    audience->members.push_back(member);
    audience->names.emplace_back(name);
  }
  return audience;
}

void Census::Read(TypeId type, const std::shared_ptr<const Audience>& audience, bool whole) {
  if (audience->names.empty()) return;
  const std::int64_t window = services_.context.limiter.window();
  const auto counter = counters_.emplace(counters_.end());
  *counter = CountObjects(
      services_.context.client, services_.planner,
      {.type = TypeOf(type).type,
       .namespaces = {audience, &audience->names},
       .whole = whole,
       .most_named = name_objects_ || services_.AlwaysGoesByUid(*TypeOf(type).type)
                         ? policy::ObjectCounts::kMaxNamed
                         : services_.MostByUidUnderFence(*TypeOf(type).type),
       .haste =
           [this, audience](std::size_t index) {
             const NamespaceRecord* const ns = record_of_(audience->members[index]);
             return ns == nullptr ? policy::Haste::kNone : ns->haste;
           },
       .priority = priority_,
       .width =
           std::clamp(kMaxQueuedProbes / std::ssize(snapshot_->types), 1 + window / 32, window)},
      [this, type, audience](std::size_t index, absl::StatusOr<policy::ObjectCounts> counts) {
        answer_(audience->members[index], type, std::move(counts));
      },
      [this, counter](std::int64_t) { counters_.erase(counter); });
}

void Census::UnexpectProof(TypeId type) {
  ProofRound& round = rounds_[type];
  NSCTL_INVARIANT(round.expected > 0);
  if (--round.expected == 0 && !round.waiting.empty()) ConsiderRound(type, Duration::zero());
}

void Census::AskProof(TypeId type, Member member, std::int64_t deleted, Duration delay) {
  ProofRound& round = rounds_[type];
  round.deleted += deleted;
  round.last_asked = services_.context.clock.Now();
  round.waiting.push_back(member);
  if (round.waiting.size() > 1) return;
  round.first_asked = round.last_asked;
  round.not_before = round.first_asked + delay;
  ConsiderRound(type, Duration::zero());
}

Duration Census::TimeToWait(TypeId type, const ProofRound& round) const {
  const TimePoint now = services_.context.clock.Now();
  const policy::SweptType& swept = TypeOf(type);
  const Duration waited = now - round.first_asked;
  const std::int64_t left = services_.planner.SizeOf(*swept.type);
  const auto joined = std::ssize(round.waiting);
  const bool has_half = joined >= round.expected && round.deleted >= left;
  const bool has_a_wave = kWaves * joined >= round.expected &&
                          kWaves * round.deleted >= left + round.deleted + round.deleted_before;
  const bool enough_there =
      (waited >= kProofInterval && has_half) || (waited >= kWaveInterval && has_a_wave);
  if (!swept.counted || round.expected == 0 || enough_there) return round.not_before - now;
  const TimePoint gives_up =
      round.last_asked + kProofPatience + round.expected * kPatiencePerStraggler;
  return std::max(round.not_before, gives_up) - now;
}

void Census::ConsiderRound(TypeId type, Duration delay) {
  ProofRound& round = rounds_[type];
  round.timer = services_.context.clock.Schedule(delay, [this, type, &round] {
    if (const Duration wait = TimeToWait(type, round); wait > Duration::zero()) {
      return ConsiderRound(type, std::min(wait, kProofPatience));
    }
    round.deleted_before += std::exchange(round.deleted, 0);
    Read(type, Gather(std::exchange(round.waiting, {})), /*whole=*/true);
  });
}

}  // namespace nsctl::controller
