#include "engine/sweep/sweep.h"

namespace nsctl::controller {

Sweep::Sweep(Services& services, Priority priority)
    : services_(services),
      priority_(priority),
      census_(
          services, priority,
          [this](Census::Member member) {
            return passes_[member] ? &passes_[member]->ns() : nullptr;
          },
          [this](Census::Member member, TypeId type, absl::StatusOr<policy::ObjectCounts> counts) {
            if (passes_[member]) passes_[member]->OnRead(type, std::move(counts));
          }) {}

Handle Sweep::Add(PassParams params) {
  const auto member = static_cast<Census::Member>(passes_.size());
  passes_.push_back(
      std::make_unique<Pass>(services_, census_, member, priority_, std::move(params)));
  return Handle([self = shared_from_this(), member] { self->passes_[member].reset(); });
}

void Sweep::Start(TimePoint not_before) {
  discovery_ = services_.discovery.Get(not_before, [this](absl::StatusOr<SnapshotRef> snapshot) {
    snapshot_ = std::move(snapshot);
    TakeCensus();
  });
  // A recheck seldom deletes, and can do that by UID.
  const bool checks_fence = priority_.lane != Lane::kRetry;
  terms_ = services_.AwaitTerms(checks_fence ? std::optional(not_before) : std::nullopt,
                                [this] { TakeCensus(); });
}

void Sweep::TakeCensus() {
  if (--awaited_ > 0) return;
  const absl::StatusOr<SnapshotRef> snapshot = std::move(snapshot_);
  const bool by_uid = std::ranges::any_of(
      passes_, [this](const auto& pass) { return pass && services_.NameMayBeReused(pass->ns()); });
  if (snapshot.ok()) census_.Prepare(*snapshot, /*name_objects=*/by_uid);
  std::vector<Census::Member> full;
  // By the name of a type that blocks them.
  std::map<std::string_view, std::vector<Census::Member>> rechecks;
  // Clearing and observing must see every object's finalizers.
  bool whole = services_.context.config.observe;
  for (Census::Member member = 0; member < passes_.size(); ++member) {
    Pass* const pass = passes_[member].get();
    if (pass == nullptr) continue;
    if (snapshot.ok()) services_.discovery.RecordUse();
    pass->Start(snapshot);
    whole = whole || pass->is_clearing();
    if (pass->recheck() == nullptr) {
      full.push_back(member);
    } else {
      for (const std::string& type : pass->recheck()->types) rechecks[type].push_back(member);
    }
  }
  if (!snapshot.ok()) return;
  const auto everyone = census_.Gather(std::move(full));
  for (TypeId id = 0; id < (*snapshot)->types.size(); ++id) {
    const policy::SweptType& type = (*snapshot)->types[id];

    if (policy::PassState::AwaitsCensus(type, nullptr)) census_.Read(id, everyone, whole);
    if (const auto blocked = rechecks.find(type.name); type.counted && blocked != rechecks.end()) {
      census_.Read(id, census_.Gather(std::move(blocked->second)), /*whole=*/true);
    }
  }
}

}  // namespace nsctl::controller
