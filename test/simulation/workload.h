// The cluster's other users: they make, fill, delete and reuse namespaces.
//
// It stays within the limits that no namespace controller can lift. Late objects
// land within the hold, but for slow creates. A name is reused at once after a
// controller's finalize. After a user's, which nothing foretells, it is reused only
// once the identity window and a request's latency have passed.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "simulation/world.h"

namespace nsctl::simulation {

class Workload {
 public:
  explicit Workload(World& world);

  // Whether objects may outlive a namespace of this name through no fault of nsctl's.
  bool MayHoldOrphans(const std::string& name) const { return may_hold_orphans_.contains(name); }
  bool WasFinalizedByHand(const std::string& uid) const { return finalized_by_hand_.contains(uid); }

  // Fails the run if a live namespace has lost objects, or a gone one has left some.
  // `is_remembered` tells whether a running nsctl knows that it finalized a UID.
  void CheckWhatIsLeft(const std::function<bool(const std::string&)>& is_remembered) const;

 private:
  struct Item {
    std::string resource;
    std::string name;
  };

  // One namespace, from its creation to its removal.
  struct Life {
    std::string name;
    std::string uid;
    std::vector<Item> items;
    bool first_of_its_name = true;
    // It is deleted so soon that a sweep of the last life may cut its hold short.
    bool races_a_sweep = false;
    bool is_disposable = false;
    bool has_spec_keeper = false;
    bool has_operator = false;
    int slow_creates = 0;
    bool deleted = false;
    TimePoint deleted_at;
    // It has been finalized, so no late object may land.
    bool sealed = false;
    bool gone = false;
    // The earliest that its name may be used again.
    TimePoint reusable_at;
  };

  void Begin(const std::string& name, bool in_crowd = false);
  void AddStuck(const std::string& name);
  void AddOperator(Life& life);
  void RunOperator(Life& life);
  void CreateSlowly(Life& life);
  bool AddItem(Life& life, const std::string& resource);
  const std::string& AnyResource();
  void Delete(Life& life);
  void AddLateCrd(Life& life);
  void ReleaseItems(Life& life);
  void DropSpecFinalizer(const Life& life, std::string_view finalizer);
  void ReleaseNamespace(Life& life);
  void FinalizeByHand(Life& life);
  void OnConfigMapRemoved(Life& life);
  void OnChanged(Life& life, bool removed);
  void OnRemoved(Life& life);

  // Skips `action` if the namespace has gone by then.
  void Later(Life& life, Duration delay, std::function<void()> action);

  World& world_;
  Dice& dice_;
  fake::ApiServer& server_;
  Tally& tally_;
  std::vector<std::string> resources_;
  std::deque<Life> lives_;
  std::map<std::string, Life*, std::less<>> current_;
  std::set<std::string> may_hold_orphans_;
  std::set<std::string> finalized_by_hand_;
  int late_crds_ = 0;
};

}  // namespace nsctl::simulation
