#include "controller/write/scheduler.h"

namespace nsctl::controller {

Handle Scheduler::Claim(const NamespaceRecord& ns, Priority priority, Done<> granted) {
  const policy::Turn turn =
      queue_.Claim(priority.lane, priority.work_began.value_or(context_.clock.Now()), ns.serial);
  waiters_.emplace_hint(waiters_.end(), turn.ticket, Waiter{&ns, std::move(granted)});
  GrantSoon();
  return Handle([this, turn] {
    waiters_.erase(turn.ticket);
    working_.erase(turn.ticket);
    queue_.Release(turn);
    GrantSoon();
  });
}

void Scheduler::GrantSoon() {
  if (waiters_.empty() || std::exchange(granting_, true)) return;
  timer_ = context_.clock.Schedule(Duration::zero(), [this] {
    while (const std::optional<policy::Turn> turn = queue_.Grant()) {
      Waiter waiter = std::move(waiters_.extract(turn->ticket).mapped());
      working_[turn->ticket] = waiter.ns;
      waiter.granted();
    }
    granting_ = false;
  });
}

std::vector<std::string_view> Scheduler::Upcoming(Lane lane, std::size_t count) const {
  std::vector<std::string_view> names;
  for (const auto& [ticket, ns] : working_) {
    if (std::ranges::find(names, ns->ref.name) == names.end()) names.emplace_back(ns->ref.name);
  }
  for (const policy::Turn& turn : queue_.Upcoming(lane, count - std::min(count, names.size()))) {
    names.emplace_back(waiters_.at(turn.ticket).ns->ref.name);
  }
  return names;
}

}  // namespace nsctl::controller
