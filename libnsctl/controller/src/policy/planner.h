// Chooses between one cluster-wide list of a type and one list a namespace.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "kube/resource.h"
#include "policy/stall_memory.h"

namespace nsctl::policy {

class Planner {
 public:
  // As in SweepConfig and ClientConfig.
  struct Settings {
    bool census = true;
    bool planner = true;
    int objects_per_request = 0;
    Duration request_timeout{};
  };

  explicit Planner(const Settings& settings)
      : settings_(settings), list_stalls_(settings.request_timeout) {}

  // The most objects that a cluster-wide list may return and still cost less
  // than asking each of `namespaces`. Nothing if there is no bound. Where requests are rationed,
  // they are what is scarce, and not the server's time.
  std::optional<std::int64_t> Budget(const kube::ResourceType& type, std::int64_t namespaces,
                                     bool is_rationed) const {
    if (!settings_.planner) return std::nullopt;
    const int weight = type.resource == "events" && !is_rationed ? kEventWeight : 1;
    return (namespaces - 1) * std::max(1, settings_.objects_per_request / weight);
  }

  std::int64_t InRequests(std::int64_t objects) const {
    return objects / settings_.objects_per_request;
  }

  // Whether to try the cluster-wide list. A type of unknown size is tried: its
  // first page tells the size, and costs no more than the budget.
  bool TryClusterWide(const kube::ResourceType& type, std::int64_t namespaces, bool is_rationed,
                      TimePoint now) const {
    if (type.aggregated || !settings_.census) return false;
    if (!settings_.planner) return true;
    if (StalledLately(type, now)) return false;
    const auto known = sizes_.find(type.Name());
    if (known == sizes_.end() || now - known->second.measured_at > kMemory) return namespaces > 1;
    return namespaces > 1 && known->second.objects <= Budget(type, namespaces, is_rationed);
  }

  void Measured(const kube::ResourceType& type, std::int64_t objects, TimePoint now) {
    // Small types are always worth a try, and forgetting them bounds the map.
    if (objects <= settings_.objects_per_request) {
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

  // A cluster-wide list is slow and then fails when, say, one namespace has an object whose
  // conversion webhook hangs.
  void ListFailed(const kube::ResourceType& type, Duration took, TimePoint now) {
    list_stalls_.Record(type.Name(), {}, took, now);
  }
  bool StalledLately(const kube::ResourceType& type, TimePoint now) const {
    return list_stalls_.StalledLately(type.Name(), {}, now);
  }

 private:
  static constexpr Duration kMemory = std::chrono::minutes(1);
  // Events have no watch cache, so each one that is listed is read from etcd and decoded.
  static constexpr int kEventWeight = 4;

  struct Size {
    std::int64_t objects;
    TimePoint measured_at;
  };

  Settings settings_;
  std::map<std::string, Size> sizes_;
  StallMemory list_stalls_;
};

}  // namespace nsctl::policy
