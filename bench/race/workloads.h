// What the contenders are given to delete.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "nsctl/connection.h"
#include "support/objects.h"

namespace nsctl::bench {

enum class Content { kE2e, kSecrets, kEvents, kOneApp, kBoundPodAndClaim, kApplication };

struct Workload {
  std::string name;
  std::string description;
  std::vector<std::string> default_contenders;
  // Too long to run unless asked for.
  bool only_by_name = false;

  // The namespaces whose deletion is timed.
  int namespaces = 1;
  Content content = Content::kE2e;
  // In each namespace, of each type of kSecrets, kEvents or kOneApp.
  int objects = 0;
  // They have the label nsctl/disposable=true.
  bool disposable = false;
  // Of a kApplication: whether it has a claim, and how long its pods take to stop if they are let.
  bool has_claim = true;
  Duration pod_shutdown = std::chrono::seconds(2);
  // Zero deletes them all at once.
  double deletions_per_second = 0;
  // If not zero, a finalizer holds each for this long.
  Duration stuck_for{};
  // If not zero, requests are counted from this long after the deletion until the release.
  Duration count_waiting_from{};

  // Their surroundings.
  int unused_crds = 0;
  int other_objects = 0;
  int stuck_neighbours = 0;
  bool etcd_on_disk = false;
  // How late each of its replies is.
  Duration etcd_latency{};
  bool unrelated_reader = false;
  bool test_cluster = false;
  // Between the contender and the apiserver.
  Duration round_trip{};
  // Where no stock controller runs, nsctl is told so, and need not wait to find out.
  bool declared_alone = false;

  // The whole kube-controller-manager and a stand-in node run.
  bool live() const { return content == Content::kApplication; }
  std::vector<std::string> Targets() const;
  std::vector<std::string> StuckNeighbours() const;
  std::vector<test::Object> ContentOf(const std::string& ns) const;
  // As Result::shape.
  std::map<std::string, int> CountByType() const;
};

// `scale` multiplies every count and wait.
std::vector<Workload> Workloads(double scale);

// The object whose finalizer holds a stuck namespace.
test::Object HeldObject(const std::string& ns);

// The object that the unrelated reader fetches.
test::Object UnrelatedObject();

// An empty namespace that is deleted before the timed span.
test::Object FirstNamespace();

// Namespaces that hold the other objects, which must all survive.
std::vector<std::string> BystanderNamespaces();

// All that a workload's cluster is filled with, in this order.
struct Population {
  std::vector<test::Object> namespaces;
  std::vector<test::Object> objects;
  std::vector<test::Object> crds;
};

Population PopulationOf(const Workload& workload);

}  // namespace nsctl::bench
