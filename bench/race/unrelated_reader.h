// Another user of the cluster, who reads one config map 50 times a second.
#pragma once

#include <atomic>
#include <future>
#include <vector>

#include "nsctl/cluster.h"
#include "nsctl/connection.h"

namespace nsctl::bench {

class UnrelatedReader {
 public:
  // Reads on a thread of its own, from `start` on.
  UnrelatedReader(const ClusterConfig& cluster, TimePoint start);
  ~UnrelatedReader() { stopping_ = true; }

  // Returns each read's latency in milliseconds.
  std::vector<double> Stop();

 private:
  std::vector<double> Read(const ClusterConfig& cluster, TimePoint start) const;

  std::atomic<bool> stopping_ = false;
  std::future<std::vector<double>> latencies_;
};

}  // namespace nsctl::bench
