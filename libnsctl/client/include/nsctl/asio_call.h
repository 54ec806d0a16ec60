// Turns a call with a callback and a Handle into one for Asio's completion tokens. Not for use by
// name: include nsctl/asio_client.h or nsctl/asio.h.
#pragma once

#include <atomic>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/system_executor.hpp>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "nsctl/connection.h"

namespace nsctl::detail {

// The call's answer and a cancellation race to complete it.
template <typename Result, typename Handler>
class AsyncCall : public std::enable_shared_from_this<AsyncCall<Result, Handler>> {
 public:
  explicit AsyncCall(Handler handler) : handler_(std::move(handler)) {}

  template <typename Starter>
  void Start(Starter start) {
    if (auto slot = boost::asio::get_associated_cancellation_slot(handler_); slot.is_connected()) {
      slot.assign([weak = this->weak_from_this()](boost::asio::cancellation_type type) {
        using enum boost::asio::cancellation_type;
        // Total cancellation would promise that nothing has happened.
        const auto self = (type & (terminal | partial)) != none ? weak.lock() : nullptr;
        if (!self) return;
        self->call_.Reset();
        self->Complete(absl::CancelledError("the caller cancelled it"), /*may_run_here=*/false);
      });
    }
    call_ = start([self = this->shared_from_this()](Result answer) {
      self->Complete(std::move(answer), /*may_run_here=*/true);
    });
  }

 private:
  // For a handler with no executor. Newer releases of Asio default to one that cannot be posted to.
  using Fallback = boost::asio::system_executor;

  void Complete(Result answer, bool may_run_here) {
    if (completed_.exchange(true)) return;
    const auto work = std::move(work_);
    auto call = [handler = std::move(handler_), answer = std::move(answer)]() mutable {
      boost::asio::get_associated_cancellation_slot(handler).clear();
      std::move(handler)(std::move(answer));
    };
    may_run_here ? boost::asio::dispatch(work.get_executor(), std::move(call))
                 : boost::asio::post(work.get_executor(), std::move(call));
  }

  Handler handler_;
  boost::asio::executor_work_guard<boost::asio::associated_executor_t<Handler, Fallback>> work_{
      boost::asio::get_associated_executor(handler_, Fallback())};
  std::atomic<bool> completed_ = false;
  Handle call_;
};

// `start(done)` begins the call on any thread, and returns a Handle that any thread may drop.
template <typename Result, typename Starter, typename Token>
auto InitiateCall(Starter start, Token&& token) {
  return boost::asio::async_initiate<Token, void(Result)>(
      [](auto handler, Starter given) {
        std::make_shared<AsyncCall<Result, decltype(handler)>>(std::move(handler))
            ->Start(std::move(given));
      },
      token, std::move(start));
}

// The same for a call that must be begun and dropped on the strand of `clock`.
template <typename Result, typename Starter, typename Token>
auto InitiateOnStrand(std::shared_ptr<Clock> clock, Starter start, Token&& token) {
  struct Crossing {
    std::atomic<bool> is_over = false;
    Handle call;
  };
  auto cross = [clock = std::move(clock), start = std::move(start)](auto done) {
    // With no strand, the call only reports that.
    if (!clock) return start(std::move(done));
    const auto crossing = std::make_shared<Crossing>();
    clock->Post([crossing, start, done = std::move(done)] {
      if (crossing->is_over) return;
      crossing->call = start([crossing, done](Result answer) {
        crossing->is_over = true;
        crossing->call.Reset();
        done(std::move(answer));
      });
    });
    return Handle([crossing, clock] {
      if (!crossing->is_over.exchange(true)) clock->Post([crossing] { crossing->call.Reset(); });
    });
  };
  return InitiateCall<Result>(std::move(cross), std::forward<Token>(token));
}

}  // namespace nsctl::detail
