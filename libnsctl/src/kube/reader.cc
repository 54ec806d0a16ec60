#include "kube/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/serialize.hpp>

#include "kube/api_error.h"
#include "kube/reader_fields.h"
#include "nsctl/text.h"

namespace nsctl::kube {
namespace {

bool HasOurFinalizerIn(const Json& ns) {
  return std::ranges::count(TextsAt(ns, "/spec/finalizers"), kOurFinalizer) > 0;
}

std::optional<std::int64_t> IntegerOf(const Json& object, std::string_view key) {
  const Json& field = Field(object, key);
  return field.is_int64() ? std::optional(field.get_int64()) : std::nullopt;
}

ObjectMeta MetaOf(const Json& object) {
  const Json& metadata = Field(object, "metadata");
  ObjectMeta meta{
      .name = std::string(TextOf(metadata, "name")),
      .ns = std::string(TextOf(metadata, "namespace")),
      .uid = std::string(TextOf(metadata, "uid")),
      .resource_version = std::string(TextOf(metadata, "resourceVersion")),
      .terminating = !TextOf(metadata, "deletionTimestamp").empty(),
      .in_grace_period = IntegerOf(metadata, "deletionGracePeriodSeconds").value_or(0) > 0};
  meta.finalizers = TextsAt(Field(metadata, "finalizers"), "");
  return meta;
}

// One of another type would read as the end of the list.
bool HasUsableToken(const Json& list) {
  const Json& token = Field(Field(list, "metadata"), "continue");
  return token.is_string() || token.is_null();
}

std::optional<WatchEvent::Type> EventTypeOf(std::string_view name) {
  if (name == "ADDED") return WatchEvent::Type::kAdded;
  if (name == "MODIFIED") return WatchEvent::Type::kModified;
  if (name == "DELETED") return WatchEvent::Type::kDeleted;
  if (name == "BOOKMARK") return WatchEvent::Type::kBookmark;
  return std::nullopt;
}

}  // namespace

absl::StatusOr<ObjectMeta> NamedMetaOf(const Json& object) {
  ObjectMeta meta = MetaOf(object);
  if (meta.name.empty()) return NotA("a named object", object);
  return meta;
}

absl::StatusOr<PageInfo> PageInfoOf(const Json& list) {
  const std::string_view kind = TextOf(list, "kind");
  // A CRD may call its list kind anything, but then it does have items.
  const bool is_list = kind.ends_with("List") || (!kind.empty() && Field(list, "items").is_array());
  // Items that are still there would go uncounted.
  if (!is_list || !IsListOrAbsent(list, "items") || !ItemsAt(list, "/items").empty() ||
      !HasUsableToken(list)) {
    return NotA("a list", list);
  }
  const Json& metadata = Field(list, "metadata");
  PageInfo page{.resource_version = std::string(TextOf(metadata, "resourceVersion")),
                .continue_token = std::string(TextOf(metadata, "continue")),
                .remaining = IntegerOf(metadata, "remainingItemCount")};
  // It is only a hint, and callers add to it.
  if (page.remaining < 0 || page.remaining > (std::int64_t{1} << 40)) page.remaining.reset();
  return page;
}

absl::StatusOr<ObjectMeta> Reader::Object(std::string_view json) {
  return NamedMetaOf(Document(json).root());
}

absl::StatusOr<NamePage> Reader::Names(std::string_view json) {
  const Document document(json);
  const Json& list = document.root();
  const std::string_view kind = TextOf(list, "kind");
  const bool table = kind == "Table";
  const std::string_view entries = table ? "rows" : "items";
  if ((!table && !kind.ends_with("List")) || !IsListOrAbsent(list, entries) ||
      !HasUsableToken(list)) {
    return NotA("a list", list);
  }
  NamePage page{.continue_token = TextAt(list, "/metadata/continue")};
  for (const Json& entry : ItemsAt(Field(list, entries), "")) {
    page.names.push_back(TextAt(entry, table ? "/cells/0" : "/metadata/name"));
    if (page.names.back().empty()) return NotA("a list of named objects", list);
  }
  return page;
}

std::string Reader::ResourceVersion(std::string_view json) {
  return TextAt(Document(json).root(), "/metadata/resourceVersion");
}

absl::StatusOr<WatchEvent> Reader::Event(std::string_view json) {
  const Document document(json);
  const Json& object = Field(document.root(), "object");
  const std::string_view name = TextOf(document.root(), "type");
  if (name == "ERROR") {
    return HttpError(static_cast<int>(IntegerOf(object, "code").value_or(500)),
                     TextOf(object, "message"));
  }
  const auto type = EventTypeOf(name);
  if (!type || !Field(object, "metadata").is_object()) {
    return NotA("a watch event", document.root());
  }
  WatchEvent result{.type = *type, .meta = MetaOf(object)};
  if (result.meta.terminating) result.json = boost::json::serialize(object);
  return result;
}

std::optional<StatusDocument> Reader::Status(std::string_view json) {
  const Document status(json);
  if (TextOf(status.root(), "kind") != "Status") return std::nullopt;
  return StatusDocument{.message = TextAt(status.root(), "/message"),
                        .group = TextAt(status.root(), "/details/group"),
                        .resource = TextAt(status.root(), "/details/kind"),
                        .name = TextAt(status.root(), "/details/name")};
}

NamespaceState Reader::Namespace(std::string_view json) {
  const Document ns(json);
  NamespaceState state{.has_our_finalizer = HasOurFinalizerIn(ns.root()),
                       .deleted_at = TextAt(ns.root(), "/metadata/deletionTimestamp")};
  for (const char* list : {"/metadata/finalizers", "/spec/finalizers"}) {
    for (std::string& finalizer : TextsAt(ns.root(), list)) {
      if (finalizer != kOurFinalizer) state.other_finalizer = std::move(finalizer);
    }
  }
  if (const auto* labels = Field(Field(ns.root(), "metadata"), "labels").if_object()) {
    for (const auto& label : *labels) state.labels.emplace(label.key(), TextAt(label.value(), ""));
  }
  return state;
}

bool Reader::HasOurFinalizer(std::string_view namespace_json) {
  return HasOurFinalizerIn(Document(namespace_json).root());
}

std::vector<std::string> Reader::Heartbeats(std::string_view json) {
  const Document object(json);
  std::vector<std::string> stamps{TextAt(object.root(), "/spec/renewTime")};
  for (const Json& condition : ItemsAt(object.root(), "/status/conditions")) {
    stamps.emplace_back(TextOf(condition, "lastHeartbeatTime"));
  }
  std::erase(stamps, "");
  return stamps;
}

}  // namespace nsctl::kube
