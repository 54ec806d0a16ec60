// Chooses between one cluster-wide list of a type and one list a namespace.
#pragma once

#include <map>
#include <string>

#include "controller/stall_memory.h"

namespace nsctl::core {

class Planner {
 public:
  explicit Planner(const Context& context) : config_(context.config.sweep), list_stalls_(context) {}

  // The most objects that a cluster-wide list may return and still cost less
  // than asking each of `namespaces`.
  std::int64_t Budget(std::int64_t namespaces) const {
    return (namespaces - 1) * config_.objects_per_request;
  }

  // Whether to try the cluster-wide list. A type of unknown size is tried: its
  // first page tells the size, and costs no more than the budget.
  bool TryClusterWide(const kube::ResourceType& type, std::int64_t namespaces,
                      TimePoint now) const {
    if (type.aggregated || !config_.census) return false;
    if (!config_.planner) return true;
    if (list_stalls_.StalledLately(type)) return false;
    const auto known = sizes_.find(type.Name());
    if (known == sizes_.end() || now - known->second.measured_at > kMemory) return namespaces > 1;
    return namespaces > 1 && known->second.objects <= Budget(namespaces);
  }

  void Measured(const kube::ResourceType& type, std::int64_t objects, TimePoint now) {
    // Small types are always worth a try, and forgetting them bounds the map.
    if (objects <= config_.objects_per_request) {
      sizes_.erase(type.Name());
    } else {
      sizes_[type.Name()] = {objects, now};
    }
  }

  // As last measured, less what was deleted since. Zero if it is small or unknown.
  std::int64_t SizeOf(const kube::ResourceType& type) const {
    const auto known = sizes_.find(type.Name());
    return known == sizes_.end() ? 0 : known->second.objects;
  }

  void Deleted(const kube::ResourceType& type, std::int64_t objects) {
    if (const auto known = sizes_.find(type.Name()); known != sizes_.end()) {
      known->second.objects -= objects;
    }
  }

  // Cluster-wide lists that were slow and then failed, as when one namespace
  // holds an object whose conversion webhook hangs.
  StallMemory& list_stalls() { return list_stalls_; }

 private:
  static constexpr Duration kMemory = std::chrono::minutes(1);

  struct Size {
    std::int64_t objects;
    TimePoint measured_at;
  };

  const SweepConfig& config_;
  std::map<std::string, Size> sizes_;
  StallMemory list_stalls_;
};

}  // namespace nsctl::core
