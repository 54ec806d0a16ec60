// The cluster's other users: they make, fill, delete and reuse namespaces.
//
// It stays within the limits that no namespace controller can lift. Late objects
// land within the hold. A name is reused at once after the controller's own
// finalize, but after anyone else's only once the identity window and a
// request's latency have passed.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "simulation/world.h"

namespace nsctl::simulation {

// What happened, to show that a range of seeds tests what it claims to.
using Tally = std::map<std::string, int>;

class Workload {
 public:
  Workload(World& world, Tally& tally);

  // Names of live namespaces that have lost a config map or a pod.
  std::vector<std::string> DamagedNamespaces() const;

 private:
  struct Item {
    std::string resource;
    std::string name;
  };

  // One namespace, from its creation to its removal.
  struct Life {
    std::string name;
    std::vector<Item> items;
    bool deleted = false;
    // Another controller has finalized it, so no late object may land.
    bool sealed = false;
    bool gone = false;
    // The earliest that its name may be used again.
    TimePoint reusable_at;
  };

  void Begin(const std::string& name);
  bool AddItem(Life& life, const std::string& resource);
  const std::string& AnyResource();
  void Delete(Life& life);
  void AddLateCrd(Life& life);
  void ReleaseItems(Life& life);
  void DropSpecFinalizer(const Life& life, std::string_view finalizer);
  void ReleaseNamespace(Life& life);
  void FinalizeAsAnotherController(Life& life);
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
  int late_crds_ = 0;
};

}  // namespace nsctl::simulation
