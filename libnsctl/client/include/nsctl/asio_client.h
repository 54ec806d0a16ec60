// The calls of a Client for Asio's completion tokens, such as use_awaitable or use_future.
//
// Each may be made on any thread, and copies its arguments. It completes with what the callback
// would get, or with Cancelled after a terminal or partial cancellation; a write that had already
// left may still take effect. It does so on the handler's executor or, if that has none, as the
// callback would run.
//
// g++ 12 miscompiles a braced argument under co_await, so give a Resource, ListOptions or Patch a
// name first.
#pragma once

#include <string>
#include <utility>

#include "nsctl/asio_call.h"
#include "nsctl/asio_connection.h"
#include "nsctl/client.h"

namespace nsctl {

template <typename Token>
auto AsyncGet(const Client& client, const Resource& resource, const std::string& ns,
              const std::string& name, Token&& token) {
  return detail::InitiateOnStrand<absl::StatusOr<Object>>(
      client.connection().clock,
      [=](auto done) { return client.Get(resource, ns, name, std::move(done)); },
      std::forward<Token>(token));
}

template <typename Token>
auto AsyncList(const Client& client, const Resource& resource, const ListOptions& options,
               Token&& token) {
  return detail::InitiateOnStrand<absl::StatusOr<ObjectList>>(
      client.connection().clock,
      [=](auto done) { return client.List(resource, options, std::move(done)); },
      std::forward<Token>(token));
}

template <typename Token>
auto AsyncCreate(const Client& client, const Resource& resource, const std::string& ns,
                 const std::string& json, Token&& token) {
  return detail::InitiateOnStrand<absl::StatusOr<Object>>(
      client.connection().clock,
      [=](auto done) { return client.Create(resource, ns, json, std::move(done)); },
      std::forward<Token>(token));
}

template <typename Token>
auto AsyncPatch(const Client& client, const Resource& resource, const std::string& ns,
                const std::string& name, const Patch& patch, Token&& token) {
  return detail::InitiateOnStrand<absl::StatusOr<Object>>(
      client.connection().clock,
      [=](auto done) { return client.Patch(resource, ns, name, patch, std::move(done)); },
      std::forward<Token>(token));
}

template <typename Token>
auto AsyncDelete(const Client& client, const Resource& resource, const std::string& ns,
                 const std::string& name, const std::string& uid, Token&& token) {
  return detail::InitiateOnStrand<absl::Status>(
      client.connection().clock,
      [=](auto done) { return client.Delete(resource, ns, name, uid, std::move(done)); },
      std::forward<Token>(token));
}

}  // namespace nsctl
