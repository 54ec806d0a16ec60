// What a fake apiserver serves, what its requests cost and how it misbehaves.
//
// A resource is named as kubectl does in full: "pods", "replicasets.apps". A
// subresource is "namespaces/finalize"; all discovery documents are "discovery".
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nsctl/connection.h"

namespace nsctl::fake {

enum class Verb { kGet, kList, kWatch, kCreate, kUpdate, kPatch, kDelete, kDeleteCollection };

// As RBAC spells it: "deletecollection".
std::string_view VerbName(Verb verb);

// By default everything is free and instant.
struct CostConfig {
  // On the wire, there and back.
  Duration round_trip{};

  // Processor time for one request; for each item that a list returns; and for
  // each item that a deletecollection deletes, one after another.
  std::map<Verb, Duration> per_verb;
  Duration per_item_listed{};
  Duration per_item_deleted{};

  // Further waiting, which takes a seat but no processor, by resource.
  std::map<std::string, Duration> per_resource;

  // A consistent list waits for its type's cache to catch up, which that cache
  // does at most this often.
  Duration cache_catch_up_interval{};

  // Processors that requests share, first come first served. Zero is unlimited.
  int cores = 0;

  // Requests served at once; zero is unlimited. Up to `queue_length` more wait,
  // for at most `max_queue_wait`. The rest get 429.
  int seats = 0;
  int queue_length = 1000;
  Duration max_queue_wait = std::chrono::seconds(15);

  // The wait for each reply of etcd. A read that skips the cache needs one, and
  // deleting an object two or more, so a deletecollection pays for every item.
  Duration etcd_latency{};
};

// Calibrated on kube-apiserver 1.34 and etcd sharing two cores over loopback.
CostConfig TwoCoreLoopbackCost();

// A control plane on a single slow processor, as in kubernetes/kubernetes#86417.
CostConfig OneCoreMasterCost();

// Answers matching requests with an error. Empty fields match everything.
struct Refusal {
  std::optional<Verb> verb;
  std::string resource;
  std::string ns;
  int code = 500;
  // It lapses after this many answers; by default never.
  std::optional<int> times;
};

// An admission webhook that denies deleting matching objects, whether singly or
// as part of a collection. Empty fields match everything.
struct DenyingWebhook {
  std::string resource;
  std::string ns;
  std::string name;
  std::string message = "deletion is not allowed";
};

struct FaultConfig {
  // The chance, from 0 to 1, that a request gets a 5xx, a 429, no answer, a
  // reset connection or half a body. Half of those that get a 5xx, no answer or
  // a reset take effect all the same.
  double server_error = 0;
  double throttle = 0;
  double timeout = 0;
  double reset = 0;
  double cut_body = 0;

  // The chance, for each event, that its watch breaks, or goes silent for good.
  double watch_break = 0;
  double watch_silence = 0;

  // Each request is delayed on its way in by a random time of up to this.
  Duration jitter{};

  // Creates are still admitted this long after their namespace was deleted, as
  // by a second apiserver whose cache is behind.
  Duration admission_lag{};

  // Lists with resourceVersion=0 show the state of this long ago.
  Duration cache_lag{};

  // A new CRD is served this long before discovery lists it.
  Duration discovery_lag{};

  // Added to the timestamps that the server writes. It may be negative.
  Duration clock_skew{};

  std::vector<Refusal> refusals;
  std::vector<DenyingWebhook> webhooks;
};

struct ServerConfig {
  // Decides which requests meet a fault.
  std::uint64_t seed = 1;

  // The built-in namespaced resources to serve; empty means all those of
  // Kubernetes 1.34. Pods are always served.
  std::vector<std::string> builtin_resources;

  // Without it, only the discovery documents of releases before 1.26 are served.
  bool aggregated_discovery = true;

  // Finishes a deleted, node-bound pod after its grace period, or after
  // `pod_shutdown` if that is sooner.
  bool kubelet = true;
  Duration pod_shutdown = std::chrono::seconds(2);

  // Releases a deleted PersistentVolumeClaim once no scheduled pod uses it.
  bool claim_protection_controller = true;

  // How far back watches can start and continue tokens stay good.
  Duration history = std::chrono::minutes(5);

  // A deletecollection that takes longer ends with 504. "?timeout=" shortens it.
  Duration request_timeout = std::chrono::seconds(60);

  CostConfig cost;
  FaultConfig faults;
};

}  // namespace nsctl::fake
