#include "controller/write/early_deletion.h"

#include "controller/write/purge.h"

namespace nsctl::controller {
namespace {

// Fewer namespaces cost less by UID than a look at the fence does.
constexpr std::size_t kWorthALook = 4;

}  // namespace

Handle EarlyDeletion::Start(NamespaceRecord& ns, TimePoint hold_end, Done<> done) {
  const auto attempt = std::make_shared<Attempt>(Attempt{ns, hold_end, std::move(done)});
  gathered_.push_back(attempt);
  if (!gathering_) Release();
  return Handle([attempt] {});
}

// The first of a run goes at once; the rest go in groups, which share one
// identity check.
void EarlyDeletion::Release() {
  gathering_.reset();
  if (gathered_.empty()) return;
  const bool looks = gathered_.size() >= kWorthALook;
  for (const auto& gathered : std::exchange(gathered_, {})) {
    const auto attempt = gathered.lock();
    if (!attempt) continue;
    attempt->work =
        services_.AwaitTerms(looks ? std::optional(attempt->ns.first_seen) : std::nullopt,
                             [this, ready = attempt.get()] { FindTypes(*ready); });
  }
  const ControllerConfig& config = services_.context.config;
  gathering_ = services_.context.clock.Schedule(std::min(config.sweep.linger / 2, config.hold / 4),
                                                [this] { Release(); });
}

void EarlyDeletion::FindTypes(Attempt& attempt) {
  if (deletes_pods_) attempt.types = {pods_};
  if (services_.context.config.before_pods.empty()) return Continue(attempt);
  attempt.work = services_.discovery.Get(
      services_.context.clock.Now(), [this, &attempt](absl::StatusOr<SnapshotRef> snapshot) {
        if (snapshot.ok()) {
          const std::vector<TypeRef>& named = (*snapshot)->before_pods;
          attempt.types.insert(attempt.types.end(), named.rbegin(), named.rend());
        }
        Continue(attempt);
      });
}

void EarlyDeletion::Continue(Attempt& attempt) {
  if (attempt.types.empty()) return attempt.done();
  attempt.work = services_.scheduler.Claim(attempt.ns, {attempt.ns.lane},
                                           [this, &attempt] { DeleteNextType(attempt); });
}

void EarlyDeletion::DeleteNextType(Attempt& attempt) {
  const TimePoint now = services_.context.clock.Now();
  PurgeOrder order{.type = std::move(attempt.types.back()),
                   .facts = {.page_size = services_.context.config.client.page_size,
                             .name_may_change_hands = services_.NameMayChangeHands(attempt.ns),
                             .lane = attempt.ns.lane},
                   .work_began = now};
  attempt.types.pop_back();
  order.facts.stalled =
      services_.stalls.StalledLately(order.type->Name(), attempt.ns.ref.name, now);
  if (order.type->IsPods()) {
    // A request that would have to wait has no idle time to use.
    if (now >= attempt.hold_end || order.facts.stalled ||
        services_.context.client.IsOutOfTokens()) {
      return attempt.done();
    }
    order.field_selector = policy::kPodsThatMayGoEarly;
    order.facts.page_size = std::min<int>(policy::Tally::kMaxNamed, order.facts.page_size);
  }
  attempt.work = RunPurge(services_, attempt.ns, std::move(order), std::move(attempt.work),
                          [this, &attempt](const absl::Status&) { Continue(attempt); });
}

}  // namespace nsctl::controller
