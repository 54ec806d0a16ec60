// The Transport that speaks HTTP/1.1 to a real server.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "net/http/stream.h"
#include "nsctl/cluster.h"
#include "nsctl/connection.h"

namespace nsctl::http {

// Checks `cluster`. The streams must call back on the strand of `clock`.
absl::StatusOr<std::shared_ptr<Transport>> MakeTransport(const ClusterConfig& cluster,
                                                         std::shared_ptr<Clock> clock,
                                                         StreamFactory make_stream);

// As in EventLoop. `transport` must be from MakeTransport.
ClusterConfig WithCredentialInHand(const Transport& transport);

}  // namespace nsctl::http
