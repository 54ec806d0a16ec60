// All the state of one server.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <unordered_map>

#include "cluster/audit.h"
#include "nsctl/fake/api_server.h"
#include "storage/store.h"
#include "types/catalog.h"

namespace nsctl::fake {

inline constexpr std::string_view kCrds = "customresourcedefinitions.apiextensions.k8s.io";
inline constexpr std::string_view kApiServices = "apiservices.apiregistration.k8s.io";
inline constexpr std::string_view kClaims = "persistentvolumeclaims";
inline constexpr std::string_view kClaimFinalizer = "kubernetes.io/pvc-protection";
inline constexpr std::string_view kCrdFinalizer = "customresourcecleanup.apiextensions.k8s.io";

class Cluster {
 public:
  Cluster(std::shared_ptr<Clock> its_clock, ServerConfig its_config);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  // The preferred version of a resource, or null.
  TypePtr FindType(std::string_view resource) const;
  ObjectPtr FindNamespace(std::string_view name) const { return namespaces->Find({}, name); }

  // By the server's own, skewed, clock.
  WallTime WallNow() const { return clock->WallNow() + config.faults.clock_skew; }

  // None, for a client that is spared them.
  const FaultConfig& FaultsFor(const ApiRequest& request) const;

  // Runs `action` after `delay`, unless the cluster is destroyed first.
  void After(Duration delay, std::function<void()> action);

  // These use the generator's raw output, which is the same on every platform.
  bool Chance(double probability);
  Duration RandomUpTo(Duration limit);

  const std::shared_ptr<Clock> clock;
  ServerConfig config;
  std::mt19937_64 random;
  Store store;
  Catalog catalog;
  const std::shared_ptr<Collection> namespaces;
  const std::shared_ptr<Collection> pods;
  // When each terminating namespace was deleted.
  std::unordered_map<std::string, TimePoint> terminating_since;
  Audit audit;
  std::function<void(const ObjectChanged&)> on_change;

 private:
  void AddBuiltinTypes();
  void AfterChange(Collection& collection, const StoredChange& change);

  std::map<std::uint64_t, Handle> timers_;
  std::uint64_t next_timer_ = 0;
};

}  // namespace nsctl::fake
