// Runs nsctl on the host program's own Asio executor. This is the only public
// header that needs Boost.
#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/version.hpp>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/connection.h"
#include "nsctl/version.h"

// Through this header, the host and the library work on the same Asio objects.
#if BOOST_VERSION / 100 != NSCTL_BOOST_VERSION / 100
#error "nsctl/asio.h needs the Boost release that nsctl was built with: rebuild nsctl with yours"
#elif defined(BOOST_ASIO_NO_TYPEID)
#error "nsctl/asio.h needs RTTI, by which the library's Asio finds services: drop -fno-rtti"
#elif !defined(BOOST_ASIO_HAS_THREADS) || !defined(BOOST_ASIO_HAS_EPOLL) || \
    defined(BOOST_ASIO_ENABLE_HANDLER_TRACKING) || defined(BOOST_ASIO_USE_TS_EXECUTOR_AS_DEFAULT)
#error "nsctl/asio.h needs Asio's default layout: threads, epoll, any_io_executor, no tracking"
#endif

namespace nsctl {

// Checks `cluster` and returns a connection that works on a new strand of
// `executor`; nothing is dialled before the first request. An idle connection
// keeps no work outstanding, so io_context::run returns once the controller has
// stopped. The executor's context must outlive the connection.
absl::StatusOr<Connection> Connect(const boost::asio::any_io_executor& executor,
                                   const ClusterConfig& cluster);

}  // namespace nsctl
