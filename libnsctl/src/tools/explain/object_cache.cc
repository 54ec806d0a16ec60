#include "tools/explain/object_cache.h"

namespace nsctl::tools {

const absl::StatusOr<Json>& ObjectCache::Get(const std::string& path) {
  const auto [entry, is_new] = objects_.try_emplace(path);
  if (is_new) missing_objects_.push_back({.request = {.target = path}});
  return entry->second;
}

const Json& ObjectCache::GetOrNull(const std::string& path) {
  const absl::StatusOr<Json>& object = Get(path);
  return object.ok() ? *object : null_;
}

const ObjectCache::Collection& ObjectCache::List(const std::string& path) {
  const auto [entry, is_new] = collections_.try_emplace(path);
  if (is_new) missing_collections_.push_back(path);
  return entry->second;
}

Task<void> ObjectCache::ReadMissing() {
  std::vector<absl::StatusOr<Json>> read = co_await client_.SendAll(missing_objects_);
  for (std::size_t index = 0; index < read.size(); ++index) {
    objects_[missing_objects_[index].request.target] = std::move(read[index]);
  }
  for (const std::string& path : missing_collections_) {
    Collection& collection = collections_[path];
    const kube::ListQuery query{.path = path, .metadata_only = false};
    const kube::ItemSink keep = [&](const kube::ObjectMeta&, std::string_view json) {
      collection.items.push_back(ParseJson(json));
    };
    collection.status = co_await client_.List(query, keep);
  }
  missing_objects_.clear();
  missing_collections_.clear();
}

}  // namespace nsctl::tools
