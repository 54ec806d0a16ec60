// Controller::Delete for Asio's completion tokens. Only the headers named asio*.h need Boost.
#pragma once

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "nsctl/asio_call.h"
#include "nsctl/asio_connection.h"
#include "nsctl/controller.h"

namespace nsctl {

// Controller::Delete for a completion token, such as use_awaitable or use_future. It completes
// with an absl::StatusOr<Explanation>, which is Cancelled after a terminal or partial
// cancellation. It does so on the handler's executor or, if that has none, as `done` would run.
//
// It takes no NamespaceRef, since g++ 12 miscompiles a braced argument under co_await.
template <typename Token>
auto AsyncDelete(Controller& controller, std::string name, std::string uid, Duration patience,
                 DeletePriority priority, Token&& token) {
  auto start = [&controller, ns = NamespaceRef{std::move(name), std::move(uid)}, patience,
                priority](auto done) {
    return controller.Delete(ns, patience, priority, std::move(done));
  };
  return detail::InitiateCall<absl::StatusOr<Explanation>>(std::move(start),
                                                           std::forward<Token>(token));
}

template <typename Token>
auto AsyncDelete(Controller& controller, std::string name, std::string uid, Duration patience,
                 Token&& token) {
  return AsyncDelete(controller, std::move(name), std::move(uid), patience, DeletePriority::kNormal,
                     std::forward<Token>(token));
}

}  // namespace nsctl
