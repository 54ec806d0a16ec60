// The namespaces that one contender gets on a live cluster, from creation to clean-up.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/live_client.h"
#include "harness/shape.h"
#include "nsctl/bench.h"

namespace nsctl::bench {

// Their names and their label share a random id, and nothing that lacks both is ever touched.
class LiveNamespaces {
 public:
  LiveNamespaces(const ClusterConfig& cluster, const Options& options);

  // "nsctl-bench=1f3a9c07d2".
  std::string Selector() const;

  const std::vector<std::string>& timed() const { return timed_; }
  // An empty one, for a deletion that is not timed.
  std::string WarmUp() const { return prefix_ + "warm-up"; }

  // Creates them all, empty, and returns their UIDs.
  std::vector<std::string> Create(LiveClient& client) const;
  void Fill(LiveClient& client, const Shape& shape) const;

  // Deletes whichever exist, with a controller of its own, and ignores interrupts. Throws if some
  // stay.
  void Remove() const;

  // Once they are gone: deletes the objects that outlived them, and returns how many there were.
  std::optional<std::int64_t> RemoveLeaks() const;

 private:
  struct Listed {
    std::string uid;
    bool terminating = false;
  };
  absl::StatusOr<std::map<std::string, Listed>> List(LiveClient& client) const;

  const ClusterConfig& cluster_;
  const Options& options_;
  std::string id_;
  std::string prefix_;
  std::vector<std::string> timed_;
};

}  // namespace nsctl::bench
