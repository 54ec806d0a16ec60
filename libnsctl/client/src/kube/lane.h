// The classes of work. Each has a guaranteed share, so none can starve another.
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
  // Requests that are answered quickly.
  kSmall,
  // Requests that work through many objects.
  kBulk,
  // Types that lately kept a request waiting.
  kStalled,
  // Retries and polls.
  kRetry,
  // Like kSmall, for what a caller or many other requests wait for.
  kAhead,
};
inline constexpr std::size_t kLanes = 6;
// Its requests are quick, so it may use the whole window.
constexpr bool IsQuick(Lane lane) { return lane == Lane::kSmall || lane == Lane::kAhead; }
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
  // How many could go if there were slots, counted up to `most`.
  virtual int CountReady(Lane lane, int most) const = 0;
};

// Groups requests within a RequestQueue, which must outlive them.
struct QueueKey {
  RequestQueue* queue = nullptr;
  std::uint64_t serial = 0;
};

struct Priority {
  Lane lane = Lane::kSmall;
  // When the work that this is part of began; unset means now. Within a lane the
  // oldest goes first, so that work begun is finished before more is taken on.
  std::optional<TimePoint> work_began;
  // Without one, it waits only for older work.
  QueueKey key;
};

}  // namespace nsctl::kube
