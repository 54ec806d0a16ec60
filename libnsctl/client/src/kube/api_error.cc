#include "kube/api_error.h"

#include <fmt/format.h>

#include <span>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/abbreviate.h"
#include "base/status.h"
#include "kube/reader.h"
#include "nsctl/text.h"

namespace nsctl::kube {
namespace {

// The keys of a status's payloads.
constexpr const char* kHttpCodeKey = "nsctl/http-code";
constexpr const char* kMissingRightKey = "nsctl/missing-right";
constexpr const char* kStartingCacheKey = "nsctl/starting-cache";
constexpr const char* kNotFoundKey = "nsctl/not-found";

// What was not found.
constexpr const char* kTheObject = "object";
constexpr const char* kAnotherObject = "another object";
constexpr const char* kThePath = "path";

std::optional<std::string> PayloadOf(const absl::Status& status, const char* key) {
  const auto payload = status.GetPayload(key);
  return payload ? std::optional(std::string(*payload)) : std::nullopt;
}

std::pair<absl::StatusCode, std::string_view> MeaningOf(int http_code) {
  using enum absl::StatusCode;
  switch (http_code) {
    case 400:
      return {kInvalidArgument, " Bad Request"};
    case 401:
      return {kUnauthenticated, " Unauthorized"};
    case 403:
      return {kPermissionDenied, " Forbidden"};
    case 404:
      return {kNotFound, " Not Found"};
    case 405:
      return {kUnimplemented, " Method Not Allowed"};
    case 409:
      return {kAborted, " Conflict"};
    case 410:
      return {kOutOfRange, " Gone"};
    case 422:
      return {kInvalidArgument, " Invalid"};
    case 429:
      return {kResourceExhausted, " Too Many Requests"};
    case 500:
      return {kInternal, " Internal Server Error"};
    case 502:
      return {kUnavailable, " Bad Gateway"};
    case 503:
      return {kUnavailable, " Service Unavailable"};
    case 504:
      return {kDeadlineExceeded, " Gateway Timeout"};
    default:
      return {kUnknown, ""};
  }
}

// Whether the details name the object at `target`, or the one whose subresource is there.
bool NamesTarget(const StatusDocument& status, std::string_view target) {
  const std::string path(target.substr(0, target.find('?')));
  const std::vector<std::string> segments = absl::StrSplit(path, '/', absl::SkipEmpty());
  const bool is_core = path.starts_with("/api/");
  const std::size_t root_size = is_core ? 2 : 3;
  if (segments.size() < root_size + 2) return false;
  std::span<const std::string> rest = std::span(segments).subspan(root_size);
  const bool is_namespaced =
      rest.size() > 2 && rest[0] == "namespaces" && rest[2] != "status" && rest[2] != "finalize";
  if (is_namespaced) rest = rest.subspan(2);
  return rest.size() >= 2 && text::PercentEncode(status.group) == (is_core ? "" : segments[1]) &&
         text::PercentEncode(status.resource) == rest[0] &&
         text::PercentEncode(status.name) == rest[1];
}

const char* WhatWasNotFound(const StatusDocument& status, std::string_view target) {
  if (status.name.empty()) return kThePath;
  return NamesTarget(status, target) ? kTheObject : kAnotherObject;
}

// A webhook can quote a refusal that it met itself, but only after a colon of its own.
std::optional<std::string> AuthorizersSentenceIn(std::string_view message) {
  const std::size_t colon = message.find(": ");
  if (colon == std::string_view::npos) return std::nullopt;
  const std::string_view sentence = message.substr(colon + 2);
  if (!message.substr(0, colon).ends_with("forbidden") || !sentence.starts_with("User ")) {
    return std::nullopt;
  }
  return text::Printable(text::Abbreviate(sentence, 200));
}

// By a view: clang and g++ mangle Cord's constructor from a std::string differently.
void Attach(absl::Status& error, absl::string_view key, std::string_view value) {
  error.SetPayload(key, absl::Cord(absl::string_view(value.data(), value.size())));
}

}  // namespace

absl::Status HttpError(int code, std::string_view detail) {
  const auto [status_code, phrase] = MeaningOf(code);
  // Printable, because the message ends up in JSON, which must be valid UTF-8.
  absl::Status error(status_code, fmt::format("{}{}{}{}", code, phrase, detail.empty() ? "" : ": ",
                                              text::Printable(text::Abbreviate(detail, 600))));
  Attach(error, kHttpCodeKey, std::to_string(code));
  return error;
}

absl::Status ErrorOfReply(std::string_view target, int code, std::string_view body) {
  const std::optional<StatusDocument> status = Reader().Status(body);
  if (!status) return HttpError(code, std::string(absl::StripAsciiWhitespace(std::string(body))));
  absl::Status error = HttpError(code, status->message);
  if (code == 404) {
    Attach(error, kNotFoundKey, WhatWasNotFound(*status, target));
  } else if (code == 429 && status->message.find("initializing") != std::string::npos) {
    Attach(error, kStartingCacheKey, "true");
  } else if (const auto sentence = AuthorizersSentenceIn(status->message);
             code == 403 && sentence) {
    Attach(error, kMissingRightKey, *sentence);
  }
  return error;
}

int HttpCodeOf(const absl::Status& status) {
  int code = 0;
  return absl::SimpleAtoi(PayloadOf(status, kHttpCodeKey).value_or(""), &code) ? code : 0;
}

std::optional<std::string> MissingRightIn(const absl::Status& status) {
  return PayloadOf(status, kMissingRightKey);
}

bool SaysNotFound(const absl::Status& status) {
  return PayloadOf(status, kNotFoundKey).has_value();
}

bool SaysObjectIsGone(const absl::Status& status) {
  return PayloadOf(status, kNotFoundKey) == kTheObject;
}

bool SaysPathIsNotServed(const absl::Status& status) {
  return PayloadOf(status, kNotFoundKey) == kThePath;
}

absl::Status AsNoProofOfAbsence(const absl::Status& status) {
  if (!absl::IsNotFound(status)) return status;
  return text::Restate(status, absl::StatusCode::kUnknown, text::MessageOf(status));
}

bool SaysOverloaded(const absl::Status& status) {
  return HttpCodeOf(status) == 429 && !PayloadOf(status, kStartingCacheKey);
}

}  // namespace nsctl::kube
