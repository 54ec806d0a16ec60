#include "kube/tasks/object_cache.h"

#include <algorithm>

namespace nsctl::kube {
namespace {

// A type whose conversion webhook is down can keep a list waiting for a minute.
constexpr Duration kLongestSilence = std::chrono::seconds(5);

// Most of an object's bytes are of no use here. Of the metadata alone, a report reads the managed
// fields and Helm's annotations.
void DropBulk(Json& item, bool whole) {
  if (ItemsAt(item, "/metadata/managedFields").empty()) return;
  boost::json::object& metadata = item.at("metadata").as_object();
  if (whole) {
    metadata.erase("managedFields");
  } else if (Json* annotations = metadata.if_contains("annotations");
             annotations != nullptr && annotations->is_object()) {
    boost::json::object kept;
    for (const auto& annotation : annotations->get_object()) {
      if (annotation.key().starts_with("meta.helm.sh/")) kept.insert(annotation);
    }
    *annotations = std::move(kept);
  }
}

}  // namespace

const absl::StatusOr<Json>& ObjectCache::Get(const std::string& path) {
  const auto [entry, is_new] = objects_.try_emplace(path);
  if (is_new) missing_objects_.push_back({.request = {.target = path}});
  return entry->second;
}

const Json& ObjectCache::GetOrNull(const std::string& path) {
  const absl::StatusOr<Json>& object = Get(path);
  return object.ok() ? *object : null_;
}

const ObjectCache::Collection& ObjectCache::List(const std::string& path, Detail detail) {
  const auto [entry, is_new] = collections_.try_emplace({path, detail});
  if (is_new) missing_collections_.push_back(entry->first);
  return entry->second;
}

const ObjectCache::Collection& ObjectCache::All(const std::string& type) {
  const auto served = discovered_.cluster_wide.find(type);
  return served == discovered_.cluster_wide.end() ? none_ : List(served->second->CollectionPath());
}

absl::StatusOr<const Json*> ObjectCache::Lookup(const ResourceType& type, const std::string& ns,
                                                const std::string& name, Detail detail) {
  const CollectionKey key{type.CollectionPath(ns), detail};
  const Collection& collection = List(key.first, detail);
  if (std::ranges::count(missing_collections_, key) > 0) return absl::UnknownError("not read yet");
  const auto [index, is_new] = indexes_.try_emplace(&collection);
  if (is_new) {
    for (const Json& item : collection.items) index->second[TextAt(item, "/metadata/name")] = &item;
  }
  if (index->second.contains(name)) return index->second.at(name);
  const absl::StatusOr<Json>& object = Get(type.ObjectPath(ns, name));
  if (!object.ok()) return object.status();
  return &*object;
}

Handle ObjectCache::StartList(const CollectionKey& key, const std::function<void()>& finished) {
  Collection& collection = collections_[key];
  const bool whole = key.second == Detail::kWhole;
  // The list, and a timer that gives up on it.
  const auto work = std::make_shared<std::pair<Handle, Handle>>();
  const auto end = [&collection, &both = *work, finished](const absl::Status& status) {
    both = {};
    collection.status = status;
    finished();
  };
  const ItemSink keep = [&collection, whole](const ObjectMeta&, std::string_view json) {
    DropBulk(collection.items.emplace_back(ParseJson(json)), whole);
  };
  if (key.second == Detail::kStatusOnly) {
    work->first =
        client_.api().Send({.request = {.target = key.first}, .priority = client_.priority()},
                           [end](const Reply& reply) { end(reply.status); });
  } else {
    work->first = ListAll(
        client_.api(), {.path = key.first, .metadata_only = !whole, .priority = client_.priority()},
        keep, [end](const absl::StatusOr<PageInfo>& page) { end(page.status()); });
  }
  if (!whole) {
    work->second = client_.clock().Schedule(kLongestSilence, [&collection, end] {
      if (collection.items.empty()) end(absl::DeadlineExceededError("no reply in time"));
    });
  }
  return Handle([work] {});
}

Task<void> ObjectCache::ReadMissing() {
  const TaskClient::Starter list = [this](std::size_t index,
                                          const std::function<void()>& finished) {
    return StartList(missing_collections_[index], finished);
  };
  co_await client_.RunAll(missing_collections_.size(), list);
  std::vector<absl::StatusOr<Json>> read = co_await client_.SendAll(missing_objects_);
  for (std::size_t index = 0; index < read.size(); ++index) {
    objects_[missing_objects_[index].request.target] = std::move(read[index]);
  }
  missing_objects_.clear();
  missing_collections_.clear();
}

TypeRef TypeNamedBy(const Json& reference, const std::map<std::string, TypeRef>& types) {
  const std::string version = TextAt(reference, "/apiVersion");
  const std::size_t slash = version.find('/');
  const std::string group = slash == std::string::npos ? "" : version.substr(0, slash);
  const std::string kind = TextAt(reference, "/kind");
  for (const auto& [name, type] : types) {
    if (type->group == group && type->kind == kind) return type;
  }
  return nullptr;
}

}  // namespace nsctl::kube
