// A clean-up step as an Asio coroutine.
#pragma once

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <exception>
#include <functional>
#include <memory>
#include <utility>

#include "nsctl/asio_connection.h"
#include "nsctl/clean_up_step.h"

namespace nsctl {

using StepCoroutine = std::function<boost::asio::awaitable<absl::Status>(NamespaceRef)>;

// Not for use by name.
namespace detail {

inline absl::Status StatusOfException(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    return absl::UnknownError(error.what());
  } catch (...) {
    return absl::UnknownError("it threw an exception");
  }
}

// Used only on the coroutine's executor.
struct StepAttempt {
  // A lambda's coroutine refers to the lambda's captures, so they must last as long as it does.
  StepCoroutine coroutine;
  NamespaceRef ns;
  boost::asio::cancellation_signal cancellation;
  bool ended = false;
};

}  // namespace detail

// For CleanUpStep::run. Each attempt is spawned on `executor`, which must be a strand or have one
// thread. An exception fails the attempt. One that times out, or is no longer wanted, gets a
// terminal cancellation.
inline CleanUpStep::Function SpawnOn(boost::asio::any_io_executor executor,
                                     StepCoroutine coroutine) {
  namespace asio = boost::asio;
  return [executor = std::move(executor), coroutine = std::move(coroutine)](
             const NamespaceRef& ns, CleanUpStep::Done done) {
    const auto attempt = std::make_shared<detail::StepAttempt>();
    attempt->coroutine = coroutine;
    attempt->ns = ns;
    const auto end = [attempt, done = std::move(done)](const std::exception_ptr& thrown,
                                                       absl::Status status) {
      attempt->ended = true;
      done(thrown ? detail::StatusOfException(thrown) : std::move(status));
    };
    asio::post(executor, [executor, attempt, end] {
      asio::co_spawn(
          executor, [attempt] { return attempt->coroutine(attempt->ns); },
          asio::bind_cancellation_slot(attempt->cancellation.slot(), end));
    });
    return Handle([executor, attempt] {
      asio::post(executor, [attempt] {
        if (!attempt->ended) attempt->cancellation.emit(asio::cancellation_type::terminal);
      });
    });
  };
}

}  // namespace nsctl
