#include "cluster/cluster.h"

#include <algorithm>

#include "cluster/registry.h"
#include "cluster/stand_ins.h"
#include "types/extensions.h"

namespace nsctl::fake {

Cluster::Cluster(std::shared_ptr<Clock> its_clock, ServerConfig its_config)
    : clock(std::move(its_clock)),
      config(std::move(its_config)),
      random(config.seed),
      store(*clock, config.history,
            [this](Collection& collection, const StoredChange& change) {
              AfterChange(collection, change);
            }),
      namespaces(store.Open("namespaces", false)),
      pods(store.Open("pods", true)),
      audit(*this) {
  AddBuiltinTypes();
  for (const char* name : {"default", "kube-node-lease", "kube-public", "kube-system"}) {
    json::object document;
    Child(document, "metadata")["name"] = name;
    CreateObject(*this, *FindType("namespaces"), {}, std::move(document));
  }
}

void Cluster::AddBuiltinTypes() {
  const std::vector<std::string>& wanted = config.builtin_resources;
  std::vector<Type> served;
  for (Type& type : BuiltinTypes()) {
    const std::string resource = type.resource();
    if (!type.namespaced || resource == "pods" || wanted.empty() ||
        std::find(wanted.begin(), wanted.end(), resource) != wanted.end()) {
      // Both groups' events are one store.
      type.collection = store.Open(type.plural == "events" ? "events" : resource, type.namespaced);
      catalog.Add(type);
      served.push_back(std::move(type));
    }
  }
  for (const Type& type : served) SyncLocalApiService(*this, type.group, type.version);
}

TypePtr Cluster::FindType(std::string_view resource) const {
  const std::vector<TypePtr> versions = catalog.Find(resource);
  return versions.empty() ? nullptr : versions.front();
}

const FaultConfig& Cluster::FaultsFor(const ApiRequest& request) const {
  static const FaultConfig kNoFaults;
  return request.MeetsFaults() ? config.faults : kNoFaults;
}

void Cluster::After(Duration delay, std::function<void()> action) {
  const std::uint64_t id = next_timer_++;
  timers_.emplace(id, clock->Schedule(delay, [this, id, action = std::move(action)] {
    const auto finished = timers_.extract(id);
    action();
  }));
}

bool Cluster::Chance(double probability) {
  return probability > 0 && static_cast<double>(random() >> 11) * 0x1p-53 < probability;
}

Duration Cluster::RandomUpTo(Duration limit) {
  return limit > Duration::zero() ? Duration(random() % limit.count()) : Duration::zero();
}

void Cluster::AfterChange(Collection& collection, const StoredChange& change) {
  const Object& object = change.latest();
  if (&collection == namespaces.get()) {
    if (!change.after) {
      terminating_since.erase(object.name);
      audit.NamespaceRemoved(object.name);
    } else if (object.deleted) {
      if (terminating_since.try_emplace(object.name, clock->Now()).second)
        audit.NamespaceDeleted(object);
    }
  }
  if (on_change) {
    using Kind = ObjectChanged::Kind;
    const Kind kind = !change.before ? Kind::kAdded
                      : change.after ? Kind::kModified
                                     : Kind::kRemoved;
    on_change({kind, collection.resource, object.ns, object.name, object.deleted.has_value()});
  }
  SyncExtensions(*this, collection, change);
  RunStandIns(*this, collection, change);
}

}  // namespace nsctl::fake
