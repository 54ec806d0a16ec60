// The classes of work. Each has a guaranteed share, so none can starve another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/time.h"

namespace nsctl::kube {

enum class Lane : std::uint8_t {
  // Goes first and needs no slot, so it can run on behalf of requests that hold
  // them all: watches, the checks before a write, the lease.
  kUrgent,
  // Reads, writes, and the deletes of small collections.
  kSmall,
  kBulk,
  // Types that lately kept a request waiting.
  kStalled,
  // Whatever follows a namespace's first pass without a sign that it can now go.
  kRetry,
  // Like kSmall, for a namespace that a caller waits for; and discovery, which all wait for.
  kAhead,
};

inline constexpr std::size_t kLanes = 6;
// Its requests are quick, so it may use the whole window.
constexpr bool IsQuick(Lane lane) { return lane == Lane::kSmall || lane == Lane::kAhead; }
constexpr std::size_t IndexOf(Lane lane) { return static_cast<std::size_t>(lane); }

// A namespace, as the bounds on one namespace's writes know it. Admission::NewOwner makes one.
struct Owner {
  std::uint64_t serial = 0;
  std::string_view name;
};

// What the connection has for one namespace's deletes.
struct Room {
  // Requests at once: its share of the window as it is, and the user's bound.
  int now = 1;
  int most = 1;
  double qps = 1;
  Duration round_trip{};
};

struct Priority {
  Lane lane = Lane::kSmall;
  // When the work that this is part of began; unset means now. Within a lane the
  // oldest goes first, so that work begun is finished before more is taken on.
  std::optional<TimePoint> work_began;
  // Whose write it is, if anyone's. It must outlive the request.
  const Owner* owner = nullptr;
};

}  // namespace nsctl::kube
