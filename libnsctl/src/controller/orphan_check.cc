#include "controller/orphan_check.h"

#include "controller/deletion_order.h"
#include "kube/list.h"

namespace nsctl::core {

void OrphanCheck::Add(const NamespaceRef& ns) {
  const Duration delay = context_.config.orphan_check_delay;
  if (delay == Duration::zero()) return;
  // Gives the rest of a burst time to join its first namespace's round.
  if (!active_)
    earliest_round_ = std::max(earliest_round_, context_.clock.Now() + delay + delay / 10);
  pending_.push_back({ns, context_.clock.Now() + delay});
  if (!active_) WaitForNextRound();
}

void OrphanCheck::WaitForNextRound() {
  active_ = !pending_.empty();
  if (!active_) return;
  const Duration wait = std::max(pending_.front().due, earliest_round_) - context_.clock.Now();
  activity_ = context_.clock.Schedule(std::max(wait, Duration::zero()), [this] {
    earliest_round_ = context_.clock.Now() + context_.config.orphan_check_delay;
    activity_ =
        discovery_.Get(pending_.front().due - context_.config.orphan_check_delay,
                       [this](absl::StatusOr<SnapshotRef> snapshot) { BeginRound(snapshot); });
  });
}

void OrphanCheck::BeginRound(const absl::StatusOr<SnapshotRef>& snapshot) {
  if (!snapshot.ok()) return WaitForNextRound();
  std::map<std::string, std::string> due;
  for (; !pending_.empty() && pending_.front().due <= context_.clock.Now(); pending_.pop_front()) {
    due[pending_.front().ns.name] = pending_.front().ns.uid;
  }
  if (due.empty()) return WaitForNextRound();
  names_ = std::make_shared<std::vector<std::string>>();
  uids_.clear();
  for (const auto& [name, uid] : due) {
    names_->push_back(name);
    uids_.push_back(uid);
  }
  const TypeRef alias = EventsAlias(context_.config, **snapshot);
  for (const auto& [name, type] : (*snapshot)->found.types) {
    if (type->can_list && !type->aggregated && type != alias) unread_.push_back(type);
  }
  Step();
}

void OrphanCheck::Step() {
  if (!suspects_.empty()) {
    const Suspect suspect = std::move(suspects_.back());
    suspects_.pop_back();
    return Confirm(suspect);
  }
  if (unread_.empty()) return WaitForNextRound();
  const TypeRef type = std::move(unread_.back());
  unread_.pop_back();
  activity_ = RunSurvey(
      context_, planner_,
      {.type = type,
       .namespaces = names_,
       .lane = Lane::kBackground,
       .width = context_.config.parallel_deletes},
      [this, type](std::size_t index, absl::StatusOr<Tally> tally) {
        if (tally.ok() && tally->objects > 0)
          suspects_.push_back({{(*names_)[index], uids_[index]}, type});
      },
      [this](std::int64_t) { Step(); });
}

// The objects may belong to a newer namespace of that name, so they count only
// if the name is free both before and after they are read.
void OrphanCheck::Confirm(const Suspect& suspect) {
  constexpr std::size_t kSamples = 5;
  IfNameIsFree(suspect.ns.name, [this, suspect] {
    auto found = std::make_shared<OrphansFound>(OrphansFound{suspect.ns, suspect.type->Name()});
    activity_ = kube::ListAll(
        context_.client,
        {.path = suspect.type->CollectionPath(suspect.ns.name), .lane = Lane::kBackground},
        [found](const kube::ObjectMeta& object, std::string_view) {
          ++found->count;
          if (found->sample_names.size() < kSamples) found->sample_names.push_back(object.name);
        },
        [this, found](absl::StatusOr<kube::PageInfo> page) {
          if (!page.ok() || found->count == 0) return Step();
          IfNameIsFree(found->ns.name, [this, found] {
            context_.observer.OnOrphansFound(*found);
            Step();
          });
        });
  });
}

void OrphanCheck::IfNameIsFree(const std::string& name, std::function<void()> then) {
  kube::Call get{.request = {.target = kube::NamespacePath(name), .accept = kube::kAcceptMetadata},
                 .lane = Lane::kBackground};
  activity_ =
      context_.client.Send(std::move(get), [this, then = std::move(then)](kube::Reply reply) {
        kube::SaysObjectIsGone(reply) ? then() : Step();
      });
}

}  // namespace nsctl::core
