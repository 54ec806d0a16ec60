// Chooses between one cluster-wide list of a type and one list a namespace.
#pragma once

#include <map>
#include <string>

#include "core/context.h"

namespace nsctl::core {

class Planner {
 public:
  explicit Planner(const SweepConfig& config) : config_(config) {}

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
    if (StalledLately(type, now)) return false;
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

  void Deleted(const kube::ResourceType& type, std::int64_t objects) {
    if (const auto known = sizes_.find(type.Name()); known != sizes_.end()) {
      known->second.objects -= objects;
    }
  }

  // Its cluster-wide list was slow and then failed, as when one namespace holds
  // an object whose conversion webhook hangs.
  void Stalled(const kube::ResourceType& type, TimePoint now) { stalled_at_[type.Name()] = now; }

  bool StalledLately(const kube::ResourceType& type, TimePoint now) const {
    const auto stalled = stalled_at_.find(type.Name());
    return stalled != stalled_at_.end() && now - stalled->second < kStallMemory;
  }

 private:
  static constexpr Duration kStallMemory = std::chrono::minutes(5);
  static constexpr Duration kMemory = std::chrono::minutes(1);

  struct Size {
    std::int64_t objects;
    TimePoint measured_at;
  };

  const SweepConfig& config_;
  std::map<std::string, Size> sizes_;
  std::map<std::string, TimePoint> stalled_at_;
};

}  // namespace nsctl::core
