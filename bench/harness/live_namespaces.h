// The namespaces that one contender gets on a live cluster, from creation to clean-up.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "arena/client.h"
#include "nsctl/bench.h"

namespace nsctl::bench {

// Their names and their label share a random id, and nothing that lacks either is ever deleted.
class LiveNamespaces {
 public:
  LiveNamespaces(const ClusterConfig& cluster, const Options& options,
                 const ControllerConfig& tested);

  // "nsctl-bench=1f3a9c07d2".
  std::string Selector() const;

  const std::vector<std::string>& timed() const { return timed_; }
  // An empty one, for a deletion that is not timed.
  std::string WarmUp() const { return prefix_ + "warm-up"; }

  // Creates them all, empty.
  void Create(Client& client) const;

  // Deletes whichever exist, with a controller of its own, and ignores interrupts. Throws if some
  // stay.
  void Remove() const;

  // Once they are gone: deletes the objects that outlived them, and returns how many there were.
  std::optional<std::int64_t> RemoveLeaks() const;

 private:
  const ClusterConfig& cluster_;
  const Options& options_;
  ControllerConfig clean_up_;
  std::string id_;
  std::string prefix_;
  std::vector<std::string> timed_;
};

}  // namespace nsctl::bench
