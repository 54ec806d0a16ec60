// Runs nsctl on the host program's own Asio executor. This is the only public
// header that needs Boost.
#pragma once

#include <boost/asio/any_io_executor.hpp>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/connection.h"

namespace nsctl {

// Checks `cluster` and returns a connection that works on a new strand of
// `executor`; nothing is dialled before the first request. An idle connection
// keeps no work outstanding, so io_context::run returns once the controller has
// stopped. The executor's context must outlive the connection.
absl::StatusOr<Connection> Connect(const boost::asio::any_io_executor& executor,
                                   const ClusterConfig& cluster);

}  // namespace nsctl
