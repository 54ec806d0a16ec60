// Puts a Clock and a Transport on an Asio executor: the host's, or a private one.
#pragma once

#include <boost/asio/any_io_executor.hpp>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/connection.h"

namespace nsctl::http {

absl::StatusOr<Connection> ConnectOnStrand(const boost::asio::any_io_executor& strand,
                                           const ClusterConfig& cluster);

}  // namespace nsctl::http
