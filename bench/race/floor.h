// The least that any controller could do: it is told what each namespace holds and, after the
// hold, sends one deletecollection for each type there and then the finalize. It proves nothing.
#pragma once

#include <deque>
#include <functional>
#include <future>
#include <map>
#include <set>
#include <string>

#include "common/operations.h"
#include "race/workloads.h"

namespace nsctl::bench {

// Works on a thread of its own.
class Floor {
 public:
  Floor(const ClusterConfig& cluster, const Workload& workload);
  ~Floor();

  // Throws what stopped it, if anything has.
  bool Running();

  // `object` is the namespace as its DELETE returned it.
  void OnDeleted(const boost::json::value& object);

 private:
  struct Step {
    Request request;
    std::function<void()> then;
  };

  void Empty(const std::string& ns, const Request& finalize);
  void SendMore();

  test::AdminClient client_;
  Operations operations_;
  // What is left of each namespace.
  std::map<std::string, std::set<std::string>> collections_;
  std::deque<Step> steps_;
  int in_flight_ = 0;
  bool stopping_ = false;
  std::future<void> thread_;
};

}  // namespace nsctl::bench
