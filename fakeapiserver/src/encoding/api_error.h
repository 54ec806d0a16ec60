// Answers, and the failures that become a Status.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "encoding/json.h"

namespace nsctl::fake {

struct Answer {
  ResponseHead head;
  std::string body;
  // Objects in a list, for the cost model.
  std::size_t items = 0;
};

Answer JsonAnswer(std::string body, int status = 200);

// Thrown from any depth of request handling. It never leaves the library.
struct ApiError {
  int code = 500;
  std::string reason;
  std::string message;
  json::object details;
  json::object metadata;

  std::string ToJson() const;
  Answer ToAnswer() const;
};

// With the reason that usually goes with `code`.
ApiError ErrorWithCode(int code, std::string message);
ApiError BadRequest(std::string message);
ApiError NoSuchPath();
// For what the real server does and this one does not.
ApiError Unimplemented(std::string_view what, int code = 501);

// `resource` is "pods" or "replicasets.apps".
json::object StatusDetails(std::string_view resource, std::string_view name);
ApiError NotFound(std::string_view resource, std::string_view name);
ApiError AlreadyExists(std::string_view resource, std::string_view name);
ApiError Conflict(std::string_view resource, std::string_view name, std::string_view why);
ApiError Forbidden(std::string_view resource, std::string_view name, std::string_view why);
ApiError Invalid(std::string_view kind, std::string_view name, std::string_view why);

}  // namespace nsctl::fake
