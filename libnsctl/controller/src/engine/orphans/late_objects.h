// Scans namespaces that have been finalized. A create that was admitted before the deletion can
// land up to 34 s later, long after any hold. What it finds is reported. It is also deleted, by
// UID, if it is known to be late: nsctl proved the namespace empty before, and the name has had no
// other life since. Anything else may be what someone forced a finalize to keep.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "engine/orphans/remover.h"
#include "engine/sweep/count_objects.h"
#include "engine/sweep/discovery_cache.h"
#include "engine/sweep/impersonator.h"
#include "kube/reader.h"

namespace nsctl::controller {

class LateObjects {
 public:
  // From a finalize to its scan. Zero if there is none.
  static Duration DelayUnder(const ControllerConfig& config);

  // `on_idle` runs whenever the last scan that was due has ended.
  LateObjects(
      Context& context, DiscoveryCache& discovery, policy::Planner& planner,
      Impersonator& impersonator, Notify<> on_idle = [] {});

  void Add(const NamespaceRef& ns, bool proven_empty, std::optional<WallTime> deleted_at);
  void Forget(std::string_view name);

  // From the informer, which alone shows a name's next life.
  void OnRemoved(const NamespaceRef& ns);
  void OnGap() {
    ++gaps_;
    in_gap_ = true;
  }
  void OnListed() { in_gap_ = false; }

 private:
  // The last life of a name.
  struct Life {
    std::string uid;
    bool proven_empty = false;
    std::optional<WallTime> deleted_at;
    // While `gaps_` is this, the informer would have shown a later life.
    std::optional<std::uint64_t> gaps;
  };
  struct Scan {
    NamespaceRef ns;
    int earlier_scans = 0;
    TimePoint due;
    // Something could not be read or removed.
    bool incomplete = false;
    // It has content, but a foreign finalizer still keeps it, so nothing may go yet.
    bool kept = false;
    int scans_while_kept = 0;
  };
  // One type that still has objects under a finalized namespace's name.
  struct Suspect {
    Scan* scan = nullptr;
    TypeRef type;
    OrphansFound found;
    std::vector<OrphanParams::Target> to_remove;
    // The latest creationTimestamp among those.
    WallTime youngest;
  };

  // Null if it has been forgotten, or the name has had another since.
  const Life* LifeOf(const NamespaceRef& ns) const;
  bool IsKnownToBeLate(const Suspect& suspect) const;
  void Enqueue(Scan scan);
  void WaitForNextRound();
  void BeginRound(const absl::StatusOr<SnapshotRef>& snapshot);
  // A round runs one count or one removal at a time: it is in no hurry.
  void Step();
  void ListSuspect();
  void Remove();
  void CloseSuspect(bool complete);
  // Otherwise the suspect is closed.
  void IfNameIsFree(std::function<void()> then);

  Context& context_;
  DiscoveryCache& discovery_;
  policy::Planner& planner_;
  Impersonator& impersonator_;
  Notify<> on_idle_;
  kube::Reader reader_;
  const Duration delay_;
  // By name.
  std::map<std::string, Life, std::less<>> lives_;
  std::uint64_t gaps_ = 0;
  bool in_gap_ = false;
  std::deque<Scan> pending_;
  bool active_ = false;
  TimePoint earliest_round_ = TimePoint::min();

  // The round in progress. The first two are in the same order.
  std::vector<Scan> scans_;
  std::shared_ptr<std::vector<std::string>> names_;
  std::deque<TypeRef> unread_;
  std::deque<Suspect> suspects_;
  Handle activity_;
};

}  // namespace nsctl::controller
