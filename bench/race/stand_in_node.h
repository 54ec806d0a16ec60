// The part that a scheduler and a kubelet play in the API, without any containers.
#pragma once

#include <boost/json/value.hpp>
#include <functional>
#include <set>
#include <string>
#include <utility>

#include "common/operations.h"
#include "common/watch.h"
#include "race/loop_thread.h"
#include "support/admin_client.h"
#include "support/objects.h"

namespace nsctl::bench {

// The Node and its Lease, which must exist before a StandInNode starts.
test::Object NodeObject();
test::Object NodeLease();

// On a thread of its own, it keeps the Node ready, binds the default scheduler's pods to it and
// reports them Running. A pod that is deleted goes after `pod_shutdown`, or at the end of its grace
// period.
class StandInNode {
 public:
  // With `records_events`, a pod gets those that a scheduler and a kubelet would give it.
  explicit StandInNode(const ClusterConfig& cluster, bool records_events = false,
                       Duration pod_shutdown = std::chrono::seconds(2));

  // Throws what stopped it, if anything has.
  void Check() { thread_.Check(); }

 private:
  enum class Duty { kBind, kStart, kStop };

  void RenewLease();
  void OnPod(const boost::json::value& pod);
  void RecordEvents(const boost::json::value& pod);
  void Write(
      Request request, const std::function<void()>& then = [] {});

  bool records_events_;
  Duration pod_shutdown_;
  test::AdminClient client_;
  Operations operations_;
  // By the pod's UID.
  std::set<std::pair<std::string, Duty>> begun_;
  Watch watch_;
  LoopThread thread_;
};

}  // namespace nsctl::bench
