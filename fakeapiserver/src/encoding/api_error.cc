#include "encoding/api_error.h"

#include <fmt/format.h>

#include <map>

#include "nsctl/text.h"

namespace nsctl::fake {

Answer JsonAnswer(std::string body, int status) {
  return {.head = {.status = status, .content_type = "application/json"}, .body = std::move(body)};
}

std::string ApiError::ToJson() const {
  json::object status{{"kind", "Status"},
                      {"apiVersion", "v1"},
                      {"metadata", metadata},
                      {"status", "Failure"},
                      {"message", text::Printable(message)},
                      {"code", code}};
  if (!reason.empty()) status["reason"] = reason;
  if (!details.empty()) status["details"] = details;
  return json::serialize(status);
}

Answer ApiError::ToAnswer() const {
  // Priority and Fairness answers before anything that could write a Status.
  if (code == 429) {
    return {
        .head = {.status = 429, .content_type = "text/plain; charset=utf-8", .retry_after = "1"},
        .body = "Too many requests, please try again later.\n"};
  }
  return JsonAnswer(ToJson(), code);
}

ApiError ErrorWithCode(int code, std::string message) {
  static const std::map<int, std::string_view> kReasons = {{400, "BadRequest"},
                                                           {401, "Unauthorized"},
                                                           {403, "Forbidden"},
                                                           {404, "NotFound"},
                                                           {405, "MethodNotAllowed"},
                                                           {406, "NotAcceptable"},
                                                           {409, "Conflict"},
                                                           {410, "Expired"},
                                                           {413, "RequestEntityTooLarge"},
                                                           {415, "UnsupportedMediaType"},
                                                           {422, "Invalid"},
                                                           {500, "InternalError"},
                                                           {503, "ServiceUnavailable"},
                                                           {504, "Timeout"}};
  const auto reason = kReasons.find(code);
  return {code, std::string(reason != kReasons.end() ? reason->second : ""), std::move(message)};
}

ApiError BadRequest(std::string message) { return ErrorWithCode(400, std::move(message)); }

ApiError NoSuchPath() {
  return ErrorWithCode(404, "the server could not find the requested resource");
}

ApiError Unimplemented(std::string_view what, int code) {
  return ErrorWithCode(code, fmt::format("the fake apiserver does not implement {}", what));
}

json::object StatusDetails(std::string_view resource, std::string_view name) {
  const std::size_t dot = resource.find('.');
  json::object details{{"name", text::Printable(name)}, {"kind", resource.substr(0, dot)}};
  if (dot != std::string_view::npos) details["group"] = resource.substr(dot + 1);
  return details;
}

ApiError NotFound(std::string_view resource, std::string_view name) {
  return {404, "NotFound", fmt::format("{} \"{}\" not found", resource, name),
          StatusDetails(resource, name)};
}

ApiError AlreadyExists(std::string_view resource, std::string_view name) {
  return {409, "AlreadyExists", fmt::format("{} \"{}\" already exists", resource, name),
          StatusDetails(resource, name)};
}

ApiError Conflict(std::string_view resource, std::string_view name, std::string_view why) {
  return {409, "Conflict",
          fmt::format("Operation cannot be fulfilled on {} \"{}\": {}", resource, name, why),
          StatusDetails(resource, name)};
}

ApiError Forbidden(std::string_view resource, std::string_view name, std::string_view why) {
  return {403, "Forbidden", fmt::format("{} \"{}\" is forbidden: {}", resource, name, why),
          StatusDetails(resource, name)};
}

ApiError Invalid(std::string_view kind, std::string_view name, std::string_view why) {
  return {422, "Invalid", fmt::format("{} \"{}\" is invalid: {}", kind, name, why),
          StatusDetails(kind, name)};
}

}  // namespace nsctl::fake
