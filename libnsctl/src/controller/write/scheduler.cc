#include "controller/write/scheduler.h"

namespace nsctl::controller {

Handle Scheduler::Claim(const NamespaceRecord& ns, Priority priority, Done<> granted) {
  const policy::Turn turn =
      queue_.Claim(priority.lane, priority.work_began.value_or(context_.clock.Now()), ns.serial);
  waiters_.emplace_hint(waiters_.end(), turn.ticket, std::move(granted));
  names_.emplace(std::pair(turn.owner, turn.ticket), ns.ref.name);
  GrantSoon();
  return Handle([this, turn] {
    waiters_.erase(turn.ticket);
    names_.erase({turn.owner, turn.ticket});
    queue_.Release(turn);
    GrantSoon();
  });
}

void Scheduler::GrantSoon() {
  if (waiters_.empty() || std::exchange(granting_, true)) return;
  timer_ = context_.clock.Schedule(Duration::zero(), [this] {
    while (const std::optional<policy::Turn> turn = queue_.Grant(workers())) {
      waiters_.extract(turn->ticket).mapped()();
    }
    granting_ = false;
  });
}

std::vector<std::string_view> Scheduler::Upcoming(Lane lane, std::size_t count) const {
  std::vector<std::string_view> names;
  for (const std::uint64_t owner : queue_.Upcoming(lane, count)) {
    names.push_back(names_.lower_bound({owner, 0})->second);
  }
  return names;
}

}  // namespace nsctl::controller
