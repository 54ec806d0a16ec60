#include "kube/reader.h"

#include <algorithm>

#include "kube/api_error.h"
#include "kube/document.h"
#include "kube/framing.h"

namespace nsctl::kube {
namespace {

ObjectMeta MetaOf(const Field& metadata) {
  ObjectMeta meta;
  ForEachMember(metadata, [&](std::string_view key, const Field& value) {
    if (key == "name") {
      meta.name = TextOf(value);
    } else if (key == "namespace") {
      meta.ns = TextOf(value);
    } else if (key == "uid") {
      meta.uid = TextOf(value);
    } else if (key == "resourceVersion") {
      meta.resource_version = TextOf(value);
    } else if (key == "deletionTimestamp") {
      meta.terminating = !TextOf(value).empty();
    } else if (key == "deletionGracePeriodSeconds") {
      meta.grace_period = std::chrono::seconds(IntegerOf(value).value_or(0));
    } else if (key == "finalizers") {
      meta.finalizers = StringsOf(value);
    }
  });
  return meta;
}

// managedFields names a condition by a key such as k:{"type":"Ready"}.
std::vector<std::string> ConditionTypesOwnedBy(const Field& entry) {
  constexpr std::string_view kBefore = R"(k:{"type":")";
  constexpr std::string_view kAfter = R"("})";
  const Field conditions = entry["fieldsV1"]["f:status"]["f:conditions"];
  std::vector<std::string> types;
  types.reserve(SizeOf<simdjson::dom::object>(conditions));
  ForEachMember(conditions, [&](std::string_view key, const Field&) {
    if (!key.starts_with(kBefore)) return;
    key.remove_prefix(kBefore.size());
    types.emplace_back(key.substr(0, key.rfind(kAfter)));
  });
  return types;
}

NamespaceState NamespaceStateOf(const Field& ns) {
  const Field metadata = ns["metadata"];
  NamespaceState state{.uid = StringOf(metadata["uid"]),
                       .deleted_at = StringOf(metadata["deletionTimestamp"]),
                       .spec_finalizers = StringsOf(ns["spec"]["finalizers"]),
                       .metadata_finalizers = StringsOf(metadata["finalizers"])};
  state.has_kubernetes_finalizer =
      std::ranges::count(state.spec_finalizers, kKubernetesFinalizer) > 0;
  for (const auto* finalizers : {&state.metadata_finalizers, &state.spec_finalizers}) {
    for (const std::string& finalizer : *finalizers) {
      if (finalizer != kKubernetesFinalizer) state.other_finalizer = finalizer;
    }
  }
  ForEachMember(metadata["labels"], [&](std::string_view key, const Field& value) {
    state.labels.emplace(key, TextOf(value));
  });
  const Field conditions = ns["status"]["conditions"];
  state.conditions.reserve(SizeOf<simdjson::dom::array>(conditions));
  ForEachElement(conditions, [&](const Field& condition) {
    state.conditions.push_back({.type = StringOf(condition["type"]),
                                .status = StringOf(condition["status"]),
                                .message = StringOf(condition["message"])});
  });
  ForEachElement(metadata["managedFields"], [&](const Field& entry) {
    std::vector<std::string> types = ConditionTypesOwnedBy(entry);
    if (types.empty()) return;
    state.condition_writers.push_back({.manager = StringOf(entry["manager"]),
                                       .time = StringOf(entry["time"]),
                                       .types = std::move(types)});
  });
  return state;
}

// One of another type would read as the end of the list.
bool HasUsableToken(const Field& list) {
  const Field token = list["metadata"]["continue"];
  return token.error() != simdjson::SUCCESS || token.is_string() || token.is_null();
}

// Every member is checked, since a key can come twice.
bool HoldsNoItems(const Field& list) {
  bool holds_none = true;
  ForEachMember(list, [&](std::string_view key, const Field& value) {
    if (key != "items") return;
    if (!IsListOrAbsent(value)) holds_none = false;
    ForEachElement(value, [&](const Field&) { holds_none = false; });
  });
  return holds_none;
}

std::optional<WatchEvent::Type> EventTypeOf(std::string_view name) {
  if (name == "ADDED") return WatchEvent::Type::kAdded;
  if (name == "MODIFIED") return WatchEvent::Type::kModified;
  if (name == "DELETED") return WatchEvent::Type::kDeleted;
  if (name == "BOOKMARK") return WatchEvent::Type::kBookmark;
  return std::nullopt;
}

// The bytes of the object in `text`, which is a valid event and has been parsed as `event`.
std::string_view ObjectTextOf(const Field& event, std::string_view text) {
  std::size_t members = 0;
  std::optional<std::size_t> position;
  ForEachMember(event, [&](std::string_view key, const Field&) {
    if (key == "object" && !position) position = members;
    ++members;
  });
  if (members > 2) return ObjectInMember(text, position.value_or(0));
  // The only other member is the type, which contains no brace.
  const std::size_t first = text.find('{', text.find('{') + 1);
  const std::size_t last = text.rfind('}', text.rfind('}') - 1);
  return text.substr(first, last + 1 - first);
}

}  // namespace

absl::StatusOr<ObjectMeta> Reader::Object(std::string_view json) {
  const Document object(json);
  ObjectMeta meta = MetaOf(object.root()["metadata"]);
  if (meta.name.empty()) return NotA("a named object", object.root());
  return meta;
}

absl::StatusOr<PageInfo> Reader::Envelope(std::string_view json) {
  // A repair could turn items of the wrong type into none.
  const Document document(json, Document::Oddities::kRefuse);
  const Field& list = document.root();
  const std::string_view kind = TextOf(list["kind"]);
  // A CRD may call its list kind anything, but then it does have items.
  const bool is_list = kind.ends_with("List") || (!kind.empty() && list["items"].is_array());
  // Items that are still there would go uncounted.
  if (!is_list || !HoldsNoItems(list) || !HasUsableToken(list)) return NotA("a list", list);
  const Field metadata = list["metadata"];
  PageInfo page{.resource_version = StringOf(metadata["resourceVersion"]),
                .continue_token = StringOf(metadata["continue"]),
                .remaining = IntegerOf(metadata["remainingItemCount"])};
  // It is only a hint, and callers add to it.
  if (page.remaining < 0 || page.remaining > (std::int64_t{1} << 40)) page.remaining.reset();
  return page;
}

absl::StatusOr<NamePage> Reader::Names(std::string_view json) {
  const Document document(json);
  const Field& list = document.root();
  const std::string_view kind = TextOf(list["kind"]);
  const bool table = kind == "Table";
  const Field entries = table ? list["rows"] : list["items"];
  if ((!table && !kind.ends_with("List")) || !IsListOrAbsent(entries) || !HasUsableToken(list)) {
    return NotA("a list", list);
  }
  NamePage page{.continue_token = StringOf(list["metadata"]["continue"])};
  ForEachElement(entries, [&](const Field& entry) {
    page.names.push_back(StringOf(table ? entry["cells"].at(0) : entry["metadata"]["name"]));
  });
  if (std::ranges::count(page.names, "") > 0) return NotA("a list of named objects", list);
  return page;
}

std::string Reader::ResourceVersion(std::string_view json) {
  return StringOf(Document(json).root()["metadata"]["resourceVersion"]);
}

absl::StatusOr<WatchEvent> Reader::Event(std::string_view json, bool keep_json) {
  const Document document(json);
  const Field object = document.root()["object"];
  const std::string_view name = TextOf(document.root()["type"]);
  if (name == "ERROR") {
    return HttpError(static_cast<int>(IntegerOf(object["code"]).value_or(500)),
                     TextOf(object["message"]));
  }
  const auto type = EventTypeOf(name);
  const Field metadata = object["metadata"];
  if (!type || !metadata.is_object()) return NotA("a watch event", document.root());
  WatchEvent event{.type = *type, .meta = MetaOf(metadata)};
  if (event.meta.terminating || keep_json) event.json = ObjectTextOf(document.root(), json);
  if (event.meta.terminating) {
    const std::string_view kind = TextOf(object["kind"]);
    // A Namespace that lacked its kind must not read as one without finalizers.
    if (kind == "Namespace" || kind.empty()) event.state = NamespaceStateOf(object);
  }
  return event;
}

std::optional<StatusDocument> Reader::Status(std::string_view json) {
  const Document document(json);
  const Field& status = document.root();
  if (TextOf(status["kind"]) != "Status") return std::nullopt;
  return StatusDocument{.message = StringOf(status["message"]),
                        .group = StringOf(status["details"]["group"]),
                        .resource = StringOf(status["details"]["kind"]),
                        .name = StringOf(status["details"]["name"])};
}

NamespaceState Reader::Namespace(std::string_view json) {
  return NamespaceStateOf(Document(json).root());
}

bool Reader::HasKubernetesFinalizer(std::string_view namespace_json) {
  const Document ns(namespace_json);
  return std::ranges::count(StringsOf(ns.root()["spec"]["finalizers"]), kKubernetesFinalizer) > 0;
}

std::vector<std::string> Reader::Heartbeats(std::string_view json) {
  const Document object(json);
  std::vector<std::string> stamps{StringOf(object.root()["spec"]["renewTime"])};
  ForEachElement(object.root()["status"]["conditions"], [&](const Field& condition) {
    stamps.push_back(StringOf(condition["lastHeartbeatTime"]));
  });
  std::erase(stamps, "");
  return stamps;
}

}  // namespace nsctl::kube
