#include "tools/explain/awaited.h"

#include <algorithm>
#include <functional>
#include <set>

namespace nsctl::tools {
namespace {

using Awaits = policy::KnownFinalizer::Awaits;
using Detail = ObjectCache::Detail;

bool IsTrueAt(const Json& object, std::string_view pointer) {
  const Json* value = Find(object, pointer);
  return value != nullptr && *value == true;
}

bool HasFinished(const Json& pod) {
  const std::string phase = TextAt(pod, "/status/phase");
  return phase == "Succeeded" || phase == "Failed" ||
         (IsTerminating(pod) && TextAt(pod, "/spec/nodeName").empty());
}

// As the controller that protects claims sees it.
bool Mounts(const Json& pod, const std::string& claim) {
  if (TextAt(pod, "/spec/nodeName").empty()) return false;
  const bool is_shut_down = IsTerminating(pod) && !AsStoppingPod(pod);
  return std::ranges::any_of(ItemsAt(pod, "/spec/volumes"), [&](const Json& volume) {
    return TextAt(volume, "/persistentVolumeClaim/claimName") == claim ||
           (!is_shut_down && Find(volume, "/ephemeral") != nullptr &&
            TextAt(pod, "/metadata/name") + "-" + TextAt(volume, "/name") == claim);
  });
}

bool BlocksDeletionOf(const Json& dependent, const std::string& uid) {
  return std::ranges::any_of(
      ItemsAt(dependent, "/metadata/ownerReferences"), [&](const Json& owner) {
        return TextAt(owner, "/uid") == uid && IsTrueAt(owner, "/blockOwnerDeletion");
      });
}

struct AwaitedSearch {
  void Among(const std::string& type, const std::function<bool(const Json&)>& is_awaited,
             Detail detail = Detail::kWhole) {
    const auto content = diagnosis.contents.find(type);
    if (content == diagnosis.contents.end()) return;
    found.status.Update(content->second.status);
    if (!content->second.status.ok()) return;
    const auto& [status, items] =
        diagnosis.cluster.List(content->second.type->CollectionPath(diagnosis.name), detail);
    found.status.Update(status);
    for (const Json& item : items) {
      if (is_awaited(item)) found.objects.push_back(type + "/" + TextAt(item, "/metadata/name"));
    }
  }

  void AmongPodsThatReserve(const absl::StatusOr<Json>& claim) {
    found.status.Update(claim.status());
    if (!claim.ok()) return;
    std::set<std::string> consumers;
    for (const Json& consumer : ItemsAt(*claim, "/status/reservedFor")) {
      consumers.insert(TextAt(consumer, "/uid"));
    }
    Among("pods", [&](const Json& pod) {
      return consumers.contains(TextAt(pod, "/metadata/uid")) && !HasFinished(pod);
    });
  }

  Diagnosis& diagnosis;
  Awaited found;
};

}  // namespace

Awaited FindAwaited(Diagnosis& diagnosis, Awaits awaits, const kube::ResourceType& type,
                    const Sample& held) {
  AwaitedSearch search{diagnosis};
  switch (awaits) {
    case Awaits::kNoObject:
    case Awaits::kItsSnapshotContent:
      break;
    case Awaits::kItsPodToStop:
      search.found.status = diagnosis.stopping_pods.status();
      if (diagnosis.IsStopping(held.uid)) search.found.objects = {"pods/" + held.name};
      break;
    case Awaits::kPodsThatMountIt:
      search.Among("pods", [&](const Json& pod) { return Mounts(pod, held.name); });
      break;
    case Awaits::kPodsThatReserveIt:
      search.AmongPodsThatReserve(
          diagnosis.cluster.Get(type.ObjectPath(diagnosis.name, held.name)));
      break;
    case Awaits::kPodsOfItsGroup:
      search.Among("pods", [&](const Json& pod) {
        return TextAt(pod, "/spec/schedulingGroup/podGroupName") == held.name && !HasFinished(pod);
      });
      break;
    case Awaits::kBlockingDependents:
      for (const auto& [name, content] : diagnosis.contents) {
        search.Among(
            name, [&](const Json& object) { return BlocksDeletionOf(object, held.uid); },
            Detail::kMetadata);
      }
      break;
    case Awaits::kUnreadySnapshotsOfIt:
      search.Among("volumesnapshots.snapshot.storage.k8s.io", [&](const Json& snapshot) {
        return TextAt(snapshot, "/spec/source/persistentVolumeClaimName") == held.name &&
               !IsTrueAt(snapshot, "/status/readyToUse");
      });
      break;
    case Awaits::kPendingClaimsMadeFromIt:
      search.Among("persistentvolumeclaims", [&](const Json& claim) {
        return TextAt(claim, "/spec/dataSource/kind") == type.kind &&
               TextAt(claim, "/spec/dataSource/name") == held.name &&
               TextAt(claim, "/status/phase") == "Pending";
      });
      break;
  }
  return std::move(search.found);
}

const Json* ContentOfSnapshot(Diagnosis& diagnosis, const kube::ResourceType& type,
                              const Sample& snapshot) {
  for (const Json& content : diagnosis.cluster.All("volumesnapshotcontents." + type.group).items) {
    if (TextAt(content, "/spec/volumeSnapshotRef/uid") == snapshot.uid) return &content;
  }
  return nullptr;
}

std::string UndeletedOwnerOf(Diagnosis& diagnosis, const kube::ResourceType& pods,
                             const Sample& pod) {
  std::string topmost;
  // Objects can own each other.
  std::set<std::string> seen = {pod.uid};
  std::vector<const Json*> lineage;
  const auto read = [&](const kube::ResourceType& type, const std::string& name) {
    return diagnosis.cluster.Lookup(type, diagnosis.name, name, Detail::kMetadata)
        .value_or(nullptr);
  };
  if (const Json* object = read(pods, pod.name)) lineage.push_back(object);
  for (std::size_t index = 0; index < lineage.size(); ++index) {
    for (const Json& reference : ItemsAt(*lineage[index], "/metadata/ownerReferences")) {
      const kube::TypeRef type = TypeNamedBy(reference, diagnosis.cluster.discovered().types);
      const std::string uid = TextAt(reference, "/uid");
      if (!type || type->aggregated || !seen.insert(uid).second) continue;
      const Json* owner = read(*type, TextAt(reference, "/name"));
      if (owner == nullptr || TextAt(*owner, "/metadata/uid") != uid) continue;
      lineage.push_back(owner);
      // A drain leaves what an owner that is being deleted owns to that owner's controller.
      topmost = IsTerminating(*owner) ? "" : type->Name() + "/" + TextAt(reference, "/name");
    }
  }
  return topmost;
}

std::string UndeletedOperand(const Diagnosis& diagnosis) {
  for (const auto& [type, content] : diagnosis.contents) {
    if (content.type->IsPods() || content.type->aggregated) continue;
    for (const auto& [finalizer, claimed] : content.claimed) {
      // No pod waits for a load balancer or a snapshot.
      if (policy::FindKnownFinalizer(finalizer) != nullptr) continue;
      for (const Sample& object : claimed.samples) {
        if (!object.deleted_at) return type + "/" + object.name;
      }
    }
  }
  return {};
}

}  // namespace nsctl::tools
