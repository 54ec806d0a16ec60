// Controller::Delete for Asio's completion tokens. Only this and the header that it builds on need
// Boost.
#pragma once

#include <atomic>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/system_executor.hpp>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "nsctl/asio_connection.h"
#include "nsctl/controller.h"

namespace nsctl {

// Not for use by name.
namespace detail {

// The controller's answer and a cancellation race to complete it.
template <typename Handler>
class AsyncDeletion : public std::enable_shared_from_this<AsyncDeletion<Handler>> {
 public:
  explicit AsyncDeletion(Handler handler) : handler_(std::move(handler)) {}

  void Start(Controller& controller, NamespaceRef ns, Duration patience) {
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
    call_ =
        controller.Delete(std::move(ns), patience,
                          [self = this->shared_from_this()](absl::StatusOr<Explanation> answer) {
                            self->Complete(std::move(answer), /*may_run_here=*/true);
                          });
  }

 private:
  // For a handler with no executor. Newer releases of Asio default to one that cannot be posted to.
  using Fallback = boost::asio::system_executor;

  void Complete(absl::StatusOr<Explanation> answer, bool may_run_here) {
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

}  // namespace detail

// Controller::Delete for a completion token, such as use_awaitable or use_future. It completes
// with an absl::StatusOr<Explanation>, which is Cancelled after a terminal or partial
// cancellation. It does so on the handler's executor or, if that has none, as `done` would run.
//
// It takes no NamespaceRef, since g++ 12 miscompiles a braced argument under co_await.
template <typename Token>
auto AsyncDelete(Controller& controller, std::string name, std::string uid, Duration patience,
                 Token&& token) {
  return boost::asio::async_initiate<Token, void(absl::StatusOr<Explanation>)>(
      [&controller, patience](auto handler, NamespaceRef ns) {
        std::make_shared<detail::AsyncDeletion<decltype(handler)>>(std::move(handler))
            ->Start(controller, std::move(ns), patience);
      },
      token, NamespaceRef{std::move(name), std::move(uid)});
}

}  // namespace nsctl
