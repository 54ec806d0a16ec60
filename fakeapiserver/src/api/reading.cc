#include "api/reading.h"

#include <fmt/format.h>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "api/namespace_table.h"
#include "api/selector.h"

namespace nsctl::fake {
namespace {

std::string TypeMembers(const std::string& kind, const std::string& api_version) {
  return fmt::format(R"("kind":{},"apiVersion":{},)", Quoted(kind), Quoted(api_version));
}

// Where a list stands. It travels as the continue token.
struct Cursor {
  static Cursor Decode(const std::string& token) {
    std::string text;
    Cursor cursor;
    if (absl::WebSafeBase64Unescape(token, &text)) {
      const std::vector<std::string> parts = absl::StrSplit(text, absl::MaxSplits(' ', 2));
      if (parts.size() == 3 && absl::SimpleAtoi(parts[0], &cursor.revision) &&
          absl::SimpleAtoi(parts[1], &cursor.remaining)) {
        cursor.from = parts[2];
        return cursor;
      }
    }
    throw BadRequest("continue key is not valid");
  }

  std::string Encode() const {
    return absl::WebSafeBase64Escape(fmt::format("{} {} {}", revision, remaining, from));
  }

  // Zero means the latest.
  std::uint64_t revision = 0;
  // Objects from `from` on, or zero if they have not been counted. Carrying it
  // keeps a page's cost independent of the collection's size.
  std::int64_t remaining = 0;
  std::string from;
};

std::uint64_t CachedRevision(const Cluster& cluster, const Collection& collection) {
  const TimePoint horizon = cluster.clock->Now() - cluster.config.faults.cache_lag;
  std::uint64_t revision = cluster.store.revision();
  for (auto change = collection.history.rbegin();
       change != collection.history.rend() && change->time > horizon; ++change) {
    revision = change->revision - 1;
  }
  return revision;
}

bool ReadsFromCache(const Type& type, const ApiRequest& request) {
  return request.Query("resourceVersion") == "0" && request.Query("continue").empty() &&
         !type.Is("events");
}

Cursor StartOf(const Cluster& cluster, const Type& type, const ApiRequest& request, bool limited) {
  const std::uint64_t latest = cluster.store.revision();
  const auto asked = static_cast<std::uint64_t>(request.Number("resourceVersion").value_or(0));
  const std::string match = request.Query("resourceVersionMatch");
  if (const std::string token = request.Query("continue"); !token.empty()) {
    if (asked != 0)
      throw BadRequest("specifying resource version is not allowed when using continue");
    Cursor cursor = Cursor::Decode(token);
    if (cursor.revision == 0) cursor.revision = latest;
    if (cursor.revision >= type.collection->compacted) return cursor;
    ApiError error = ErrorWithCode(
        410, "The provided continue parameter is too old to display a consistent list result.");
    error.metadata["continue"] = Cursor{.from = cursor.from}.Encode();
    throw ApiError(std::move(error));
  }
  if (!match.empty() && request.Query("resourceVersion").empty()) {
    throw Invalid("ListOptions", "",
                  "resourceVersionMatch is forbidden unless resourceVersion is provided");
  }
  if (ReadsFromCache(type, request)) return {CachedRevision(cluster, *type.collection)};
  if (asked > latest) {
    throw ErrorWithCode(504,
                        fmt::format("Too large resource version: {}, current: {}", asked, latest));
  }
  if (asked == 0 || !(match == "Exact" || (match.empty() && limited))) return {latest};
  if (asked < type.collection->compacted) {
    throw ErrorWithCode(410, "The resourceVersion for the provided list is too old.");
  }
  return {asked};
}

}  // namespace

Format::Form Format::Negotiate(const std::string& accept, bool has_table) {
  if (accept.empty()) return Form::kWhole;
  for (absl::string_view offer : absl::StrSplit(accept, ',')) {
    offer = absl::StripAsciiWhitespace(offer);
    if (!absl::StartsWith(offer, "application/json") && !absl::StrContains(offer, "/*")) continue;
    if (absl::StrContains(offer, "as=PartialObjectMetadataList")) return Form::kMetadataList;
    if (absl::StrContains(offer, "as=PartialObjectMetadata")) return Form::kMetadata;
    if (has_table && absl::StrContains(offer, "as=Table")) return Form::kTable;
    if (!absl::StrContains(offer, "as=")) return Form::kWhole;
  }
  throw ErrorWithCode(406, "only the following media types are accepted: application/json");
}

Format::Format(const Cluster& cluster, const Type& type, const ApiRequest& request)
    : cluster_(cluster),
      form_(Negotiate(request.http.accept, type.Is("namespaces"))),
      include_object_(request.Query("includeObject")) {
  const bool whole = form_ == Form::kWhole;
  const std::string kind = whole ? type.kind : "PartialObjectMetadata";
  const std::string api_version = whole ? type.group_version() : "meta.k8s.io/v1";
  type_members_ = TypeMembers(kind, api_version);
  list_members_ = TypeMembers(kind + "List", api_version);
  items_name_their_type_ = !whole || type.origin == Type::Origin::kCrd;
}

void Format::RequireSingle() const {
  if (form_ != Form::kMetadataList) return;
  throw ErrorWithCode(
      406, "you requested PartialObjectMetadataList, but the requested object is not a list");
}

std::string Format::Single(const Object& object) const {
  RequireSingle();
  if (form_ == Form::kTable) {
    return NamespaceTable({&object}, {{"resourceVersion", std::to_string(object.revision)}},
                          include_object_, cluster_.WallNow());
  }
  std::string text;
  object.AppendTo(text, type_members_, form_ != Form::kWhole);
  return text;
}

std::string Format::List(const std::vector<ObjectPtr>& items, const json::object& metadata) const {
  if (form_ == Form::kMetadata) {
    throw ErrorWithCode(406,
                        "you requested PartialObjectMetadata, but the requested object is a list");
  }
  if (form_ == Form::kTable) {
    std::vector<const Object*> rows;
    rows.reserve(items.size());
    for (const ObjectPtr& item : items) rows.push_back(item.get());
    return NamespaceTable(rows, metadata, include_object_, cluster_.WallNow());
  }
  std::string text = "{" + list_members_ + R"("metadata":)" + json::serialize(metadata);
  if (items.empty() && form_ != Form::kWhole) return text + R"(,"items":null})";
  text += R"(,"items":[)";
  for (const ObjectPtr& item : items) {
    if (text.back() != '[') text += ',';
    item->AppendTo(text, items_name_their_type_ ? std::string_view(type_members_) : "",
                   form_ != Form::kWhole);
  }
  return text += "]}";
}

Page ReadPage(const Cluster& cluster, const Type& type, const ApiRequest& request) {
  const Selector selector(type, request);
  const Collection& collection = *type.collection;
  // The watch cache ignores the limit.
  const std::int64_t limit =
      ReadsFromCache(type, request) ? 0 : request.Number("limit").value_or(0);
  Cursor cursor = StartOf(cluster, type, request, limit > 0);

  Page page;
  bool more = false;
  selector.Scan(collection, cursor.from, cursor.revision, [&](const ObjectPtr& object) {
    more = limit > 0 && std::ssize(page.items) == limit;
    if (!more && selector.Matches(*object)) page.items.push_back(object);
    return !more;
  });
  page.metadata["resourceVersion"] = std::to_string(cursor.revision);
  if (!more) return page;

  if (!selector.has_terms()) {
    if (cursor.remaining <= 0 && cursor.from.empty() &&
        cursor.revision == cluster.store.revision()) {
      cursor.remaining = collection.CountIn(request.ns);
    } else if (cursor.remaining <= 0) {
      cursor.remaining = 0;
      selector.Scan(collection, cursor.from, cursor.revision,
                    [&](const ObjectPtr&) { return ++cursor.remaining > 0; });
    }
    cursor.remaining -= limit;
    page.metadata["remainingItemCount"] = cursor.remaining;
  }
  cursor.from = KeyOf(page.items.back()->ns, page.items.back()->name) + '\0';
  page.metadata["continue"] = cursor.Encode();
  return page;
}

}  // namespace nsctl::fake
