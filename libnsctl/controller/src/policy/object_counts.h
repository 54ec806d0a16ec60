// What a read showed of one type in one namespace: counts, never the content.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/resource.h"
#include "policy/finalizers.h"

namespace nsctl::policy {

// What the user has allowed nsctl to cut short in a namespace.
enum class Haste : std::uint8_t { kNone, kDisposable, kTestCluster };

// What its pods get in place of their own. With zero, a pod would go before its kubelet had stopped
// it.
constexpr std::optional<std::chrono::seconds> GracePeriodOf(Haste haste) {
  if (haste == Haste::kNone) return std::nullopt;
  return std::chrono::seconds(haste == Haste::kDisposable ? 1 : 0);
}

// Whether we can only wait for the object, because deleting it again would
// change nothing.
inline bool IsWaiting(const kube::ObjectMeta& object, Haste haste) {
  if (!object.terminating) return false;
  // Deleting a pod takes the apiserver two writes. A request cut off between them
  // leaves it marked, with nothing to wait for, until it is deleted again.
  if (!object.InGracePeriod() && object.finalizers.empty()) return false;
  if (object.grace_period > GracePeriodOf(haste).value_or(object.grace_period)) return false;
  if (haste == Haste::kTestCluster)
    return std::ranges::none_of(object.finalizers, IsBuiltInFinalizer);
  // A background delete clears these two, unless a grace period is running.
  return object.InGracePeriod() || std::ranges::none_of(object.finalizers, [](const auto& name) {
           return name == "orphan" || name == "foregroundDeletion";
         });
}

struct ObjectId {
  std::string name;
  std::string uid;
};

struct ObjectCounts {
  // Objects are named only while they are this few, to bound memory.
  static constexpr std::int64_t kMaxNamed = 100;
  // Further kinds of finalizer are counted together, to bound memory and messages.
  static constexpr std::size_t kMaxFinalizers = 32;

  void Add(const kube::ObjectMeta& object, Haste haste, std::int64_t most_named = 0) {
    ++objects;
    terminating += object.terminating ? 1 : 0;
    if (IsWaiting(object, haste)) {
      ++held;
      NoteHolder(object);
    } else if (objects - held <= most_named) {
      named.push_back({object.name, object.uid});
    }
    for (const std::string& name : object.finalizers) {
      ++finalizers[finalizers.size() < kMaxFinalizers || finalizers.contains(name) ? name
                                                                                   : "(others)"];
    }
  }

  // The first with a third party's finalizer; failing that, the first.
  void NoteHolder(const kube::ObjectMeta& object) {
    if (!holder_finalizer.empty() && IsThirdPartyFinalizer(holder_finalizer)) return;
    auto finalizer = std::ranges::find_if(object.finalizers, IsThirdPartyFinalizer);
    if (finalizer == object.finalizers.end()) {
      if (!holder.empty()) return;
      finalizer = object.finalizers.begin();
    }
    holder = object.name;
    holder_finalizer = finalizer == object.finalizers.end() ? "" : *finalizer;
  }

  // Whether `named` is all that there is to delete.
  bool NamesAll() const { return whole && std::ssize(named) == objects - held; }

  std::int64_t objects = 0;
  std::int64_t terminating = 0;
  std::int64_t held = 0;
  std::map<std::string, std::int64_t> finalizers;
  std::vector<ObjectId> named;
  // If not, the read stopped early: `objects` is a positive estimate, and the
  // other counts cover only what was read.
  bool whole = true;
  // Of the list, for a watch to go on from.
  std::string resource_version;
  // One of the objects that a finalizer or a grace period keeps.
  std::string holder;
  std::string holder_finalizer;
};

}  // namespace nsctl::policy
