// Runs nsctl on the host program's own Asio executor.
#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/version.hpp>
#include <memory>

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

// A Clock's strand as an executor, so that a coroutine from co_spawn runs in the fake's virtual
// time. Asio's own timers and sockets do not.
class ClockExecutor {
 public:
  explicit ClockExecutor(std::shared_ptr<Clock> clock) : clock_(std::move(clock)) {}

  template <typename Function>
  void execute(Function function) const {
    clock_->Post([once = std::make_shared<Function>(std::move(function))] { (*once)(); });
  }
  boost::asio::execution_context& query(boost::asio::execution::context_t) const noexcept {
    return *context_;
  }
  static constexpr boost::asio::execution::blocking_t query(
      boost::asio::execution::blocking_t) noexcept {
    return boost::asio::execution::blocking_t::never;
  }
  bool operator==(const ClockExecutor& other) const noexcept { return clock_ == other.clock_; }

 private:
  std::shared_ptr<Clock> clock_;
  std::shared_ptr<boost::asio::execution_context> context_ =
      std::make_shared<boost::asio::execution_context>();
};

}  // namespace nsctl
