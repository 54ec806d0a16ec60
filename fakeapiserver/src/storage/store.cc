#include "storage/store.h"

#include <algorithm>

namespace nsctl::fake {
namespace {

std::pair<std::string, std::uint64_t> PlaceOf(const StoredChange& change) {
  return {KeyOf(change.latest().ns, change.latest().name), change.revision};
}

}  // namespace

std::string KeyOf(std::string_view ns, std::string_view name) {
  return std::string(ns).append("/").append(name);
}

ObjectPtr Collection::Find(std::string_view ns, std::string_view name) const {
  const auto found = objects.find(KeyOf(ns, name));
  return found != objects.end() ? found->second : nullptr;
}

std::int64_t Collection::CountIn(std::string_view ns) const {
  if (ns.empty()) return std::ssize(objects);
  // '0' is the character after '/'.
  return std::distance(objects.lower_bound(KeyOf(ns, "")),
                       objects.lower_bound(std::string(ns) + "0"));
}

void Collection::Scan(const Range& range, std::uint64_t revision,
                      const std::function<bool(const ObjectPtr&)>& visit) const {
  const std::string& from = std::max(range.prefix, range.from);
  const bool is_past = !history.empty() && history.back().revision > revision;
  if (is_past) {
    for (auto change = history.rbegin(); change != history.rend() && change->revision > indexed;
         ++change) {
      replaced.emplace(PlaceOf(*change), change->before);
    }
    indexed = history.back().revision;
  }

  const Index& index = range.only_terminating ? terminating : objects;
  auto current = index.lower_bound(from);
  auto old = is_past ? replaced.lower_bound({from, 0}) : replaced.end();
  const auto is_in_range = [&](const std::string& key) { return key.starts_with(range.prefix); };
  while (true) {
    const bool has_current = current != index.end() && is_in_range(current->first);
    const ObjectPtr* next = nullptr;
    if (old != replaced.end() && is_in_range(old->first.first) &&
        (!has_current || old->first.first <= current->first)) {
      // The first change after `revision` shows what was there then.
      const std::string& key = old->first.first;
      for (; old != replaced.end() && old->first.first == key; ++old) {
        if (next == nullptr && old->first.second > revision) next = &old->second;
      }
      if (next == nullptr) continue;
      if (has_current && key == current->first) ++current;
    } else if (has_current) {
      next = &(current++)->second;
    } else {
      return;
    }
    if (*next == nullptr || (range.only_terminating && !(*next)->deleted)) continue;
    if (!visit(*next)) return;
  }
}

Store::Store(const Clock& clock, Duration history, Listener listener)
    : clock_(clock), history_(history), listener_(std::move(listener)) {}

std::shared_ptr<Collection> Store::Open(const std::string& resource, bool namespaced) {
  auto& collection = collections_[resource];
  if (!collection) {
    collection = std::make_shared<Collection>();
    collection->resource = resource;
    collection->namespaced = namespaced;
    collection->compacted = revision_;
  }
  return collection;
}

void Store::Drop(const std::string& resource) {
  const auto dropped = collections_.extract(resource);
  if (!dropped) return;
  for (const auto& [id, watcher] : dropped.mapped()->watchers) watcher.on_type_removed();
}

ObjectPtr Store::Put(Collection& collection, Object object) {
  object.revision = ++revision_;
  if (object.serial == 0) object.serial = revision_;
  auto stored = std::make_shared<const Object>(std::move(object));
  std::string key = KeyOf(stored->ns, stored->name);
  if (stored->deleted) collection.terminating[key] = stored;
  ObjectPtr before = std::exchange(collection.objects[std::move(key)], stored);
  Record(collection, {revision_, clock_.Now(), std::move(before), stored});
  return stored;
}

ObjectPtr Store::Remove(Collection& collection, ObjectPtr object) {
  const std::string key = KeyOf(object->ns, object->name);
  collection.objects.erase(key);
  collection.terminating.erase(key);
  auto removed = std::make_shared<Object>(*object);
  removed->revision = ++revision_;
  Record(collection, {revision_, clock_.Now(), std::move(object), nullptr});
  return removed;
}

void Store::Compact() {
  ++revision_;
  for (const auto& [resource, collection] : collections_) {
    collection->history.clear();
    collection->replaced.clear();
    collection->compacted = revision_;
  }
}

void Store::Record(Collection& collection, const StoredChange& change) {
  while (!collection.history.empty() && change.time - collection.history.front().time > history_) {
    collection.compacted = collection.history.front().revision;
    if (collection.compacted <= collection.indexed)
      collection.replaced.erase(PlaceOf(collection.history.front()));
    collection.history.pop_front();
  }
  collection.history.push_back(change);
  collection.cache_revision = change.revision;
  for (const auto& [id, watcher] : collection.watchers) watcher.on_change(change);
  listener_(collection, change);
}

}  // namespace nsctl::fake
