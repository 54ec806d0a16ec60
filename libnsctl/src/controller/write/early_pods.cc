#include "controller/write/early_pods.h"

#include "controller/write/purge.h"

namespace nsctl::controller {

Handle EarlyPods::Delete(NamespaceRecord& ns, TimePoint hold_end, Done<> done) {
  const auto attempt = std::make_shared<Attempt>(Attempt{ns, hold_end, std::move(done)});
  gathered_.push_back(attempt);
  if (!gathering_) Release();
  return Handle([attempt] {});
}

// The first of a run goes at once; the rest go in groups, which share one
// identity check.
void EarlyPods::Release() {
  gathering_.reset();
  if (gathered_.empty()) return;
  for (const auto& gathered : std::exchange(gathered_, {})) {
    if (const auto attempt = gathered.lock()) {
      attempt->work = services_.scheduler.Claim(attempt->ns, {Lane::kSmall},
                                                [this, self = attempt.get()] { OnTurn(*self); });
    }
  }
  const ControllerConfig& config = services_.context.config;
  gathering_ = services_.context.clock.Schedule(std::min(config.sweep.linger / 2, config.hold / 4),
                                                [this] { Release(); });
}

void EarlyPods::OnTurn(Attempt& attempt) {
  const ControllerConfig& config = services_.context.config;
  const TimePoint now = services_.context.clock.Now();
  // A request that would wait for its token has no idle time to use.
  if (now >= attempt.hold_end || services_.context.client.IsOutOfTokens() ||
      services_.stalls.StalledLately(pods_->Name(), attempt.ns.ref.name, now)) {
    return attempt.done();
  }
  const int few = std::min<int>(policy::Tally::kMaxNamed, config.client.page_size);
  attempt.work = RunPurge(
      services_, attempt.ns,
      {.type = pods_,
       .facts = {.page_size = few, .name_may_change_hands = services_.NamesMayChangeHands()},
       .work_began = now,
       .field_selector = policy::kPodsThatMayGoEarly},
      std::move(attempt.work), [&attempt](const absl::Status&) { attempt.done(); });
}

}  // namespace nsctl::controller
