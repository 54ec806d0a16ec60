#include "tools/repair/drain_order.h"

#include <algorithm>

#include "policy/finalizers.h"

namespace nsctl::tools {
namespace {

bool IsWorkload(const kube::ResourceType& type) {
  return type.group == "apps" || type.group == "batch" || type.IsPods() ||
         type.Name() == "replicationcontrollers";
}

// It has nothing more to do for what it owns, and its finalizer may wait for that to go.
bool IsStoppedPod(const DrainObject& object) {
  return object.type->IsPods() && object.terminating && !object.in_grace_period;
}

// The object first, and then all that own it in its namespace, directly or not.
std::vector<const DrainObject*> Lineage(const DrainObjects& objects, const DrainObject& object) {
  std::vector<const DrainObject*> lineage = {&object};
  for (std::size_t index = 0; index < lineage.size(); ++index) {
    for (const std::string& uid : lineage[index]->owners) {
      const auto owner = objects.find(uid);
      if (owner != objects.end() && owner->second.ns == object.ns && !IsStoppedPod(owner->second) &&
          std::ranges::count(lineage, &owner->second) == 0) {
        lineage.push_back(&owner->second);
      }
    }
  }
  return lineage;
}

std::vector<const DrainObject*> Topmost(const std::vector<const DrainObject*>& lineage) {
  std::vector<const DrainObject*> topmost = lineage;
  std::erase_if(topmost, [&lineage](const DrainObject* object) {
    return std::ranges::any_of(lineage, [object](const DrainObject* other) {
      return std::ranges::count(object->owners, other->uid) > 0;
    });
  });
  // Objects can own each other.
  return topmost.empty() ? lineage : topmost;
}

}  // namespace

std::vector<std::string> DrainObject::ForeignFinalizers() const {
  std::vector<std::string> foreign;
  std::ranges::copy_if(finalizers, std::back_inserter(foreign), policy::IsThirdPartyFinalizer);
  return foreign;
}

DrainOrder OrderDrain(const DrainObjects& objects, const std::map<std::string, std::size_t>& order,
                      std::size_t ranks, const std::set<std::string>& original) {
  DrainOrder result;
  std::map<std::size_t, DrainStep> steps;
  for (const auto& [uid, object] : objects) {
    if (!object.must_go && object.ForeignFinalizers().empty()) continue;
    const std::vector<const DrainObject*> lineage = Lineage(objects, object);
    std::vector<const DrainObject*> owners = Topmost(lineage);
    std::size_t rank = object.in_use ? ranks + 1 : 0;
    for (const DrainObject* owner : owners) {
      const auto named = order.find(owner->type->Name());
      rank = std::max(rank, named != order.end()       ? named->second
                            : IsWorkload(*owner->type) ? ranks + 1
                                                       : ranks);
    }
    const auto is_new = [&original](const DrainObject* one) {
      return !original.contains(one->uid);
    };
    if (std::ranges::any_of(owners, is_new)) {
      owners.clear();
      if (!object.terminating) {
        result.put_back.push_back(object.Ref());
        continue;
      }
    }
    DrainStep& step = steps[rank];
    step.rank = rank;
    step.awaited.insert(uid);
    for (const DrainObject* owner : owners) step.owners.insert(owner->uid);
    for (const DrainObject* link : lineage) step.types.insert(link->type->Name());
  }
  for (auto& [rank, step] : steps) result.steps.push_back(std::move(step));
  return result;
}

}  // namespace nsctl::tools
