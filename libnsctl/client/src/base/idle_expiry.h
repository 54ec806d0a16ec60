// How long an unused connection is kept. The limiter counts a client as cold after it.
#pragma once

#include <chrono>

namespace nsctl {

// Under the 60 seconds of common load balancers, and the apiserver's 90.
inline constexpr std::chrono::seconds kIdleExpiry{50};

}  // namespace nsctl
