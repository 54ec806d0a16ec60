#include "kube/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/duration.h"
#include "base/escape.h"
#include "kube/simdjson_fields.h"

namespace nsctl::kube {
namespace {

bool HasOurFinalizerIn(JsonField ns) {
  return std::ranges::any_of(ElementsOf(ns["spec"]["finalizers"]),
                             [](JsonField name) { return TextOf(name) == kOurFinalizer; });
}

std::optional<std::int64_t> IntegerOf(JsonField field) {
  std::int64_t value = 0;
  if (field.get(value) != simdjson::SUCCESS) return std::nullopt;
  return value;
}

ObjectMeta MetaOf(JsonField object) {
  const JsonField metadata = object["metadata"];
  ObjectMeta meta{
      .name = std::string(TextOf(metadata["name"])),
      .ns = std::string(TextOf(metadata["namespace"])),
      .uid = std::string(TextOf(metadata["uid"])),
      .resource_version = std::string(TextOf(metadata["resourceVersion"])),
      .terminating = !TextOf(metadata["deletionTimestamp"]).empty(),
      .in_grace_period = IntegerOf(metadata["deletionGracePeriodSeconds"]).value_or(0) > 0};
  for (const JsonField& name : ElementsOf(metadata["finalizers"])) {
    meta.finalizers.emplace_back(TextOf(name));
  }
  return meta;
}

std::optional<WatchEvent::Type> EventTypeOf(std::string_view name) {
  if (name == "ADDED") return WatchEvent::Type::kAdded;
  if (name == "MODIFIED") return WatchEvent::Type::kModified;
  if (name == "DELETED") return WatchEvent::Type::kDeleted;
  if (name == "BOOKMARK") return WatchEvent::Type::kBookmark;
  return std::nullopt;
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

}  // namespace

Reader::Reader() : parser_(std::make_unique<Parser>()) {}
Reader::~Reader() = default;

absl::StatusOr<ObjectMeta> Reader::Object(std::string_view json) {
  const JsonField object = parser_->Parse(json);
  ObjectMeta meta = MetaOf(object);
  if (meta.name.empty()) return NotA("a named object", object);
  return meta;
}

absl::StatusOr<PageInfo> Reader::Envelope(std::string_view json) {
  const JsonField list = parser_->Parse(json);
  const std::string_view kind = TextOf(list["kind"]);
  // A CRD may call its list kind anything, but then it does have items.
  simdjson::dom::object fields;
  if (list.get(fields) != simdjson::SUCCESS || kind.empty() ||
      (!kind.ends_with("List") && !list["items"].is_array())) {
    return NotA("a list", list);
  }
  for (const auto field : fields) {
    // Items that the splitter did not take would go uncounted.
    if (field.key == "items" && !field.value.is_null() && simdjson::minify(field.value) != "[]") {
      return NotA("a list", list);
    }
  }
  const JsonField metadata = list["metadata"];
  const JsonField token = metadata["continue"];
  if (!token.error() && !token.is_string() && !token.is_null()) return NotA("a list", list);
  PageInfo page{.resource_version = std::string(TextOf(metadata["resourceVersion"])),
                .continue_token = std::string(TextOf(token)),
                .remaining = IntegerOf(metadata["remainingItemCount"])};
  // It is only a hint, and callers add to it.
  if (page.remaining < 0 || page.remaining > (std::int64_t{1} << 40)) page.remaining.reset();
  return page;
}

absl::StatusOr<NamePage> Reader::Names(std::string_view json) {
  const JsonField list = parser_->Parse(json);
  const std::string_view kind = TextOf(list["kind"]);
  const bool table = kind == "Table";
  const JsonField entries = list[table ? "rows" : "items"];
  const JsonField token = list["metadata"]["continue"];
  if ((!table && !kind.ends_with("List")) || !IsListOrAbsent(entries) ||
      (!token.error() && !token.is_string() && !token.is_null())) {
    return NotA("a list", list);
  }
  NamePage page{.continue_token = std::string(TextOf(token))};
  for (const JsonField& entry : ElementsOf(entries)) {
    page.names.emplace_back(TextOf(table ? entry["cells"].at(0) : entry["metadata"]["name"]));
    if (page.names.back().empty()) return NotA("a list of named objects", list);
  }
  return page;
}

std::string Reader::ResourceVersion(std::string_view json) {
  return std::string(TextOf(parser_->Parse(json)["metadata"]["resourceVersion"]));
}

absl::StatusOr<WatchEvent> Reader::Event(std::string_view json) {
  const JsonField event = parser_->Parse(json);
  const JsonField object = event["object"];
  const std::string_view name = TextOf(event["type"]);
  if (name == "ERROR") {
    return HttpError(static_cast<int>(IntegerOf(object["code"]).value_or(500)),
                     TextOf(object["message"]));
  }
  const auto type = EventTypeOf(name);
  if (!type || !object["metadata"].is_object()) return NotA("a watch event", event);
  WatchEvent result{.type = *type, .meta = MetaOf(object)};
  if (result.meta.terminating) result.json = simdjson::minify(object.value_unsafe());
  return result;
}

std::optional<std::string> Reader::StatusMessage(std::string_view json) {
  const JsonField status = parser_->Parse(json);
  if (TextOf(status["kind"]) != "Status") return std::nullopt;
  return std::string(TextOf(status["message"]));
}

NamespaceState Reader::Namespace(std::string_view json) {
  const JsonField ns = parser_->Parse(json);
  const JsonField metadata = ns["metadata"];
  NamespaceState state{.has_our_finalizer = HasOurFinalizerIn(ns)};
  if (simdjson::dom::object labels; metadata["labels"].get(labels) == simdjson::SUCCESS) {
    for (auto [key, value] : labels)
      state.labels.emplace(key, TextOf(simdjson::dom::element(value)));
  }
  return state;
}

bool Reader::HasOurFinalizer(std::string_view namespace_json) {
  return HasOurFinalizerIn(parser_->Parse(namespace_json));
}

std::vector<std::string> Reader::Heartbeats(std::string_view json) {
  const JsonField object = parser_->Parse(json);
  std::vector<std::string> stamps{std::string(TextOf(object["spec"]["renewTime"]))};
  for (const JsonField& condition : ElementsOf(object["status"]["conditions"])) {
    stamps.emplace_back(TextOf(condition["lastHeartbeatTime"]));
  }
  std::erase(stamps, "");
  return stamps;
}

absl::Status HttpError(int code, std::string_view detail) {
  const auto [status_code, phrase] = MeaningOf(code);
  // Printable, because the message ends up in JSON, which must be valid UTF-8.
  return {status_code, fmt::format("{}{}{}{}", code, phrase, detail.empty() ? "" : ": ",
                                   text::Printable(text::Abbreviate(detail, 600)))};
}

}  // namespace nsctl::kube
