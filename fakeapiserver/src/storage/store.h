// What etcd is to the real server: ordered objects, one revision, recent history.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "storage/object.h"

namespace nsctl::fake {

struct StoredChange {
  const Object& latest() const { return after ? *after : *before; }

  std::uint64_t revision = 0;
  TimePoint time;
  // Null for a creation, and for a removal.
  ObjectPtr before;
  ObjectPtr after;
};

// "ns/name", which sorts as etcd's keys do.
std::string KeyOf(std::string_view ns, std::string_view name);

// The objects of one resource, under all its versions and aliases.
struct Collection {
  using Index = std::map<std::string, ObjectPtr, std::less<>>;

  struct Range {
    // Keys begin with `prefix`, and are not less than `from`.
    std::string prefix;
    std::string from;
    // Skips objects that have no deletionTimestamp, at no cost.
    bool only_terminating = false;
  };

  ObjectPtr Find(std::string_view ns, std::string_view name) const;
  std::int64_t CountIn(std::string_view ns) const;

  // Visits the range as it was at `revision`, in order, while `visit` returns true.
  void Scan(const Range& range, std::uint64_t revision,
            const std::function<bool(const ObjectPtr&)>& visit) const;

  std::string resource;
  bool namespaced = true;
  Index objects;
  Index terminating;

  // Every change after revision `compacted`.
  std::deque<StoredChange> history;
  std::uint64_t compacted = 0;
  // What those up to revision `indexed` replaced, by key and revision. Only a read of the past
  // brings it up to date, so that each of its pages costs what it returns.
  mutable std::map<std::pair<std::string, std::uint64_t>, ObjectPtr> replaced;
  mutable std::uint64_t indexed = 0;

  struct Watcher {
    std::function<void(const StoredChange&)> on_change;
    std::function<void()> on_type_removed;
  };
  std::map<std::uint64_t, Watcher> watchers;

  // Where the watch cache stands, for the cost model.
  std::uint64_t cache_revision = 0;
  TimePoint cache_caught_up;
};

class Store {
 public:
  using Listener = std::function<void(Collection&, const StoredChange&)>;

  // `listener` runs last in each write, and may itself write.
  Store(const Clock& clock, Duration history, Listener listener);

  std::shared_ptr<Collection> Open(const std::string& resource, bool namespaced);
  void Drop(const std::string& resource);

  // Gives the object its revision, and a serial if it has none.
  ObjectPtr Put(Collection& collection, Object object);
  // Returns the object under the revision of its removal.
  ObjectPtr Remove(Collection& collection, ObjectPtr object);

  void Compact();

  std::uint64_t revision() const { return revision_; }
  const auto& collections() const { return collections_; }

 private:
  void Record(Collection& collection, const StoredChange& change);

  const Clock& clock_;
  Duration history_;
  Listener listener_;
  std::uint64_t revision_ = 1;
  std::map<std::string, std::shared_ptr<Collection>> collections_;
};

}  // namespace nsctl::fake
