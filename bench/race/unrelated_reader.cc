#include "race/unrelated_reader.h"

#include <thread>

#include "common/statistics.h"
#include "race/workloads.h"
#include "support/admin_client.h"

namespace nsctl::bench {

UnrelatedReader::UnrelatedReader(const ClusterConfig& cluster, TimePoint start)
    : latencies_(std::async(std::launch::async,
                            [this, cluster, start] { return Read(cluster, start); })) {}

std::vector<double> UnrelatedReader::Stop() {
  stopping_ = true;
  return latencies_.get();
}

std::vector<double> UnrelatedReader::Read(const ClusterConfig& cluster, TimePoint start) const {
  test::AdminClient client(cluster);
  const std::string path = UnrelatedObject().path();
  // The first read pays for the connection.
  client.Get(path);
  std::this_thread::sleep_until(start);
  std::vector<double> latencies;
  do {
    const TimePoint sent = std::chrono::steady_clock::now();
    client.Get(path);
    latencies.push_back(1000 * Seconds(std::chrono::steady_clock::now() - sent));
    std::this_thread::sleep_until(sent + std::chrono::milliseconds(20));
  } while (!stopping_);
  return latencies;
}

}  // namespace nsctl::bench
