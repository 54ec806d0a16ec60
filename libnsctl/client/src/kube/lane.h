// The classes of work. Every request belongs to a lane, and the lanes share the rate limit's tokens
// and the window of requests in flight. Each has a guaranteed share, so none can starve another.
//
// Within a lane the oldest work goes first, so a request waits only for work that began before its
// own. LaneShares, in traffic_bounds.h, enforces the shares given here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/time.h"

namespace nsctl::kube {

enum class Lane : std::uint8_t {
  // Goes first and needs no slot, so it can run on behalf of requests that have all the slots:
  // watches, the reads that a write waits for, the Lease.
  kUrgent,
  // Requests that are answered quickly. Gets at least 5 of every 8 sends that kUrgent, kHost
  // and kAhead leave, and may fill the window.
  kSmall,
  // Requests that work through many objects. Gets at least 1 of those 8 sends, and at most three
  // quarters of the window.
  kBulk,
  // Types that lately kept a request waiting. Gets at least 1 of those 8 sends, and at most a
  // quarter of the window.
  kStalled,
  // Retries and polls. Gets at least 1 of those 8 sends, and at most half of the window.
  kRetry,
  // Quick requests that a caller or many other requests wait for. Gets 3 sends for each send of the
  // four lanes above, and may fill the window.
  kAhead,
  // The host's own requests, and the quick ones of its calls beside a controller. Gets every other
  // send that kUrgent leaves, and at most three quarters of the window. Its callers take turns.
  kHost,
};
inline constexpr std::size_t kLanes = 7;
// Its requests are expected to be quick.
constexpr bool IsQuick(Lane lane) {
  return lane == Lane::kSmall || lane == Lane::kAhead || lane == Lane::kHost;
}
constexpr std::size_t IndexOf(Lane lane) { return static_cast<std::size_t>(lane); }

// One request's place in line. The oldest work sorts first.
struct Ticket {
  TimePoint work_began;
  // QueueKey::serial, or zero.
  std::uint64_t key = 0;
  std::uint64_t serial = 0;
  Lane lane = Lane::kSmall;
  auto operator<=>(const Ticket&) const = default;
};

// Chooses which of some requests is next in each lane. The RateLimiter alone decides when it
// leaves.
class RequestQueue {
 public:
  virtual ~RequestQueue() = default;
  virtual void Add(const Ticket& ticket) = 0;
  // Null if none may go.
  virtual const Ticket* Next(Lane lane) const = 0;
  virtual void Start(const Ticket& ticket) = 0;
  // It has ended, or was withdrawn.
  virtual void Remove(const Ticket& ticket) = 0;
};

// Groups requests within a RequestQueue, which must outlive them.
struct QueueKey {
  RequestQueue* queue = nullptr;
  std::uint64_t serial = 0;
};

// Work that is dated back by this much goes before all other work in its lane.
inline constexpr Duration kHeadStart = std::chrono::days(3650);

struct Priority {
  Lane lane = Lane::kSmall;
  // When the work that this is part of began; unset means now. Within a lane the
  // oldest goes first, so that work begun is finished before more is taken on.
  // In kAhead, unset means a read that all work shares, such as discovery. It gets kHeadStart.
  std::optional<TimePoint> work_began;
  // Without a key, the request waits only for older work.
  QueueKey key;
};

}  // namespace nsctl::kube
