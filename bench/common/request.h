// Plain JSON requests and their replies. The benchmarks and the tests judge the controller with
// these, so they share no client or parsing code with it.
#pragma once

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "nsctl/connection.h"

namespace nsctl::bench {

inline constexpr std::string_view kMetadataListAccept =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
// For a watch.
inline constexpr const char* kMetadataWatchAccept =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

struct Reply {
  // The HTTP status, or 0 if no whole reply came; `error` then says why.
  int status = 0;
  std::string body;
  ResponseHead head;
  absl::Status error;

  bool ok() const { return status >= 200 && status < 300; }
  boost::json::value Json() const { return boost::json::parse(body); }
};

// A request that sends and accepts JSON; a PATCH is a merge patch. A null body is left out.
inline Request JsonRequest(Method method, std::string target,
                           const boost::json::value& body = nullptr) {
  Request request{.method = method,
                  .target = std::move(target),
                  .accept = "application/json",
                  .timeout = std::chrono::seconds(90)};
  if (!body.is_null()) {
    request.content_type =
        method == Method::kPatch ? "application/merge-patch+json" : "application/json";
    request.body = boost::json::serialize(body);
  }
  return request;
}

// The string at a JSON pointer such as "/metadata/uid", or "" if there is none.
inline std::string StringAt(const boost::json::value& value, std::string_view pointer) {
  boost::system::error_code error;
  const boost::json::value* found = value.find_pointer(pointer, error);
  return found != nullptr && found->is_string() ? std::string(found->get_string()) : "";
}

// For what was read as YAML, which may nest deeper than Boost allows by default.
inline boost::json::value ParseDeepJson(std::string_view json) {
  boost::json::parse_options options;
  options.max_depth = 128;
  return boost::json::parse(json, {}, options);
}

// Why a reply is not a success, in the server's words if it gave any.
inline std::string ErrorText(const Reply& reply) {
  if (reply.status == 0) return std::string(reply.error.message());
  boost::system::error_code not_json;
  const std::string message = StringAt(boost::json::parse(reply.body, not_json), "/message");
  return message.empty() ? "the server answered " + std::to_string(reply.status) : message;
}

// Collects one reply without blocking, and passes it to `done`.
inline Handle SendAsync(Transport& transport, Request request, std::function<void(Reply)> done) {
  const auto reply = std::make_shared<Reply>();
  ResponseHandler handler;
  handler.on_head = [reply](const ResponseHead& head) { reply->head = head; };
  handler.on_data = [reply](std::string_view data) { reply->body += data; };
  handler.on_end = [reply, done = std::move(done)](absl::Status error) {
    reply->status = error.ok() ? reply->head.status : 0;
    reply->error = std::move(error);
    done(std::move(*reply));
  };
  return transport.Send(std::move(request), std::move(handler));
}

}  // namespace nsctl::bench
