// The limits of a client of the apiserver, and what it tells of each request.
#pragma once

#include <chrono>
#include <string>

#include "nsctl/connection.h"

namespace nsctl {

// How hard nsctl may press the apiserver.
struct ClientConfig {
  // One token bucket over all requests: `qps` a second, and up to `burst` at
  // once after a pause. Both must be positive. The default leaves the pace to the window.
  double qps = 50000;
  int burst = 2000;

  // Most requests in flight. At least 1. Watches do not count, nor do
  // the Lease and the few reads that other requests wait for. Each takes a connection, so this
  // bounds those too.
  int max_in_flight = 800;

  // Adapts the window of requests within that bound: wider until they begin to queue in the
  // apiserver, and narrower while they queue, get 429s, or mostly take longer than `slow_request`.
  // Without it the window is `max_in_flight`.
  bool adaptive_concurrency = true;
  Duration slow_request = std::chrono::seconds(2);

  // Time that the server is given for one request. At least 1 s.
  Duration request_timeout = std::chrono::seconds(30);

  // Each watch is renewed this often, which bounds how long a connection that
  // has gone silent stays unnoticed. At least 1 s.
  Duration watch_timeout = std::chrono::seconds(60);

  // Most objects in one page of a list or of a deletecollection. At least 1.
  int page_size = 500;
};

// Lets replicas share a Lease, so that only one of them works.
struct LeaderElectionConfig {
  bool enabled = false;
  std::string lease_namespace = "kube-system";
  std::string lease_name = "nsctl";

  // This replica's name in the Lease. Empty means host name plus a random suffix.
  std::string identity;

  // Required: lease_duration > renew_deadline > 1.2 x retry_period. A leader
  // stops writing once `renew_deadline` has passed without a renewal.
  Duration lease_duration = std::chrono::seconds(15);
  Duration renew_deadline = std::chrono::seconds(10);
  Duration retry_period = std::chrono::seconds(2);
};

struct RequestFinished {
  // As RBAC names it: "list", "deletecollection", "update".
  std::string verb;
  // The HTTP status, or 0 if no reply came.
  int code = 0;
  Duration limiter_wait{};
  Duration latency{};
  // The adaptive bound on requests in flight, after this one.
  int concurrency_limit = 0;
};

}  // namespace nsctl
