#include "controller/sweep.h"

namespace nsctl::controller {

Sweep::Sweep(Services& services, Priority priority)
    : services_(services),
      priority_(priority),
      census_(
          services, priority,
          [this](Census::Member member) {
            return passes_[member] ? &passes_[member]->name() : nullptr;
          },
          [this](Census::Member member, TypeId type, absl::StatusOr<policy::Tally> tally) {
            if (passes_[member]) passes_[member]->OnRead(type, std::move(tally));
          }) {}

Handle Sweep::Add(PassOrder order) {
  const auto member = static_cast<Census::Member>(passes_.size());
  passes_.push_back(
      std::make_unique<Pass>(services_, census_, member, priority_, std::move(order)));
  return Handle([self = shared_from_this(), member] { self->passes_[member].reset(); });
}

void Sweep::Start(TimePoint not_before) {
  discovery_ = services_.discovery.Get(
      not_before, [this](absl::StatusOr<SnapshotRef> snapshot) { TakeCensus(snapshot); });
}

void Sweep::TakeCensus(const absl::StatusOr<SnapshotRef>& snapshot) {
  if (snapshot.ok()) census_.SetTypes(*snapshot);
  std::vector<Census::Member> full;
  std::vector<Census::Member> rechecks;
  for (Census::Member member = 0; member < passes_.size(); ++member) {
    if (!passes_[member]) continue;
    if (snapshot.ok()) services_.discovery.RecordUse();
    passes_[member]->Start(snapshot);
    (passes_[member]->recheck() == nullptr ? full : rechecks).push_back(member);
  }
  if (!snapshot.ok()) return;
  const auto everyone = census_.Gather(std::move(full));
  for (TypeId id = 0; id < (*snapshot)->types.size(); ++id) {
    const policy::SweptType& type = (*snapshot)->types[id];
    if (policy::Ledger::AwaitsCensus(type, nullptr)) census_.Read(id, everyone, /*whole=*/false);
    std::vector<Census::Member> blocked_by_it = rechecks;
    std::erase_if(blocked_by_it, [&](Census::Member member) {
      return !policy::Ledger::AwaitsCensus(type, passes_[member]->recheck());
    });
    census_.Read(id, census_.Gather(std::move(blocked_by_it)), /*whole=*/true);
  }
}

}  // namespace nsctl::controller
