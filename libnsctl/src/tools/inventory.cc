#include "tools/inventory.h"

#include <boost/json/serialize.hpp>
#include <set>

#include "base/duration.h"

namespace nsctl::tools {
namespace {

// For fewer namespaces, a page of other people's objects costs more than it saves.
constexpr std::size_t kFewestForClusterWideList = 5;

class Stocktaker {
 public:
  Stocktaker(Session& session, const std::vector<std::string>& namespaces, std::size_t max_samples)
      : session_(session), namespaces_(namespaces), max_samples_(max_samples) {
    for (const std::string& ns : namespaces) inventory_[ns];
  }

  std::map<std::string, Holdings> Take(const kube::Discovered& discovered) && {
    std::vector<kube::TypeRef> cluster_wide;
    for (const auto& [name, type] : discovered.types) {
      // An aggregated API's cluster-wide view may differ from its namespaces' views.
      const bool wide = namespaces_.size() >= kFewestForClusterWideList && !type->aggregated;
      (wide ? cluster_wide : by_namespace_).push_back(type);
    }
    session_.RunAll(cluster_wide.size(), [&](std::size_t index, std::function<void()> finished) {
      return ListEverywhere(cluster_wide[index], std::move(finished));
    });
    session_.RunAll(by_namespace_.size() * namespaces_.size(),
                    [&](std::size_t index, std::function<void()> finished) {
                      return ListIn(by_namespace_[index / namespaces_.size()],
                                    namespaces_[index % namespaces_.size()], std::move(finished));
                    });
    return std::move(inventory_);
  }

 private:
  Handle ListEverywhere(const kube::TypeRef& type, std::function<void()> finished) {
    return kube::ListAll(
        session_.client(), {.path = type->CollectionPath()},
        [this, type](const kube::ObjectMeta& meta, std::string_view json) {
          if (inventory_.contains(meta.ns)) Count(type, meta.ns, meta, json);
        },
        [this, type, finished](const absl::StatusOr<kube::PageInfo>& page) {
          if (!page.ok() || !page->continue_token.empty()) {
            for (auto& [ns, holdings] : inventory_) holdings.erase(type->Name());
            by_namespace_.push_back(type);
          }
          finished();
        },
        [this](const kube::PageInfo& page) {
          return page.remaining.value_or(0) <= std::ssize(namespaces_) * objects_per_request_;
        });
  }

  Handle ListIn(const kube::TypeRef& type, const std::string& ns, std::function<void()> finished) {
    return kube::ListAll(
        session_.client(), {.path = type->CollectionPath(ns)},
        [this, type, &ns](const kube::ObjectMeta& meta, std::string_view json) {
          Count(type, ns, meta, json);
        },
        [this, type, &ns, finished](const absl::StatusOr<kube::PageInfo>& page) {
          if (!page.ok() && !session_.IsStateless(type->group)) {
            inventory_[ns][type->Name()] = {.type = type, .status = page.status()};
          }
          finished();
        });
  }

  void Count(const kube::TypeRef& type, const std::string& ns, const kube::ObjectMeta& meta,
             std::string_view json) {
    Holding& holding = inventory_[ns][type->Name()];
    holding.type = type;
    ++holding.count;
    const auto add = [&](Sampled& group, const std::string& finalizer) {
      ++group.count;
      if (group.samples.size() >= max_samples_) return;
      const Json object = ParseJson(json);
      group.samples.push_back({meta.name, meta.uid,
                               text::ParseTimestamp(TextAt(object, "/metadata/deletionTimestamp")),
                               FinalizerManager(object, finalizer)});
    };
    const bool graceful = meta.terminating && type->IsPods() && meta.in_grace_period;
    if (graceful) add(holding.in_grace_period, "");
    if (!meta.terminating || (!graceful && meta.finalizers.empty())) {
      return add(holding.undeleted, "");
    }
    for (const std::string& finalizer : std::set(meta.finalizers.begin(), meta.finalizers.end())) {
      add(holding.held[finalizer], finalizer);
    }
  }

  Session& session_;
  const std::vector<std::string>& namespaces_;
  const std::size_t max_samples_;
  const int objects_per_request_ = SweepConfig().objects_per_request;
  std::vector<kube::TypeRef> by_namespace_;
  std::map<std::string, Holdings> inventory_;
};

}  // namespace

std::map<std::string, Holdings> TakeInventory(Session& session, const kube::Discovered& discovered,
                                              const std::vector<std::string>& namespaces,
                                              std::size_t max_samples) {
  return Stocktaker(session, namespaces, max_samples).Take(discovered);
}

std::vector<Unreadable> UnreadableIn(const kube::Discovered& discovered,
                                     const std::map<std::string, Holdings>& inventory) {
  std::vector<Unreadable> unreadable;
  unreadable.reserve(discovered.failed.size());
  for (const kube::FailedGroup& failed : discovered.failed) {
    unreadable.push_back({failed.group_version, failed.cause});
  }
  std::set<std::string> seen;
  for (const auto& [ns, holdings] : inventory) {
    for (const auto& [type, holding] : holdings) {
      if (!holding.status.ok() && seen.insert(type).second) {
        unreadable.push_back({type, std::string(holding.status.message())});
      }
    }
  }
  return unreadable;
}

std::string FinalizerManager(const Json& object, const std::string& finalizer) {
  const std::string key = "v:" + boost::json::serialize(boost::json::string_view(finalizer));
  for (const Json& entry : ItemsAt(object, "/metadata/managedFields")) {
    const Json* owned = Find(entry, "/fieldsV1/f:metadata/f:finalizers");
    if (owned != nullptr && owned->is_object() && owned->get_object().contains(key)) {
      return TextAt(entry, "/manager");
    }
  }
  return {};
}

}  // namespace nsctl::tools
