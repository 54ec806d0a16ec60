// Tells a controller's own cost from that of the fake apiserver in the same process.
#pragma once

#include <cstdint>
#include <memory>

#include "nsctl/connection.h"

namespace nsctl::bench {

// Wraps `inner`, and adds to `busy` the CPU time spent in its user's callbacks, less the time
// that those spend in Transport::Send.
Connection Metered(Connection inner, std::shared_ptr<Duration> busy);

// Bytes that the allocator has handed out and not got back.
std::int64_t HeapBytes();

}  // namespace nsctl::bench
