// Where contenders race: the fake in virtual time, or a live cluster.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/shape.h"
#include "nsctl/bench.h"

namespace nsctl::bench {

// What was seen of one contender. Both lists have an entry for each namespace that went.
struct Timings {
  // Seconds from its own deletion, and from the first.
  std::vector<double> lifetimes;
  std::vector<double> gone_after;
  // Absent where they cannot be counted.
  std::optional<std::int64_t> requests;
  std::optional<std::int64_t> leaked_objects;
};

class Arena {
 public:
  virtual ~Arena() = default;

  virtual const Shape& shape() const = 0;

  // On namespaces of its own, which are gone when this returns or throws.
  virtual Timings Race(const std::string& contender) = 0;
};

// Both check the shape, and create nothing. `options` must outlive the arena.
std::unique_ptr<Arena> OpenSimulatedArena(std::vector<Manifest> manifests, const Options& options);
std::unique_ptr<Arena> OpenLiveArena(const ClusterConfig& cluster, std::vector<Manifest> manifests,
                                     const Options& options);

}  // namespace nsctl::bench
