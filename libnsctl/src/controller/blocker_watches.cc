#include "controller/blocker_watches.h"

#include "kube/watch.h"

namespace nsctl::core {

std::optional<Handle> BlockerWatches::Subscribe(const kube::ResourceType& type,
                                                const std::string& ns,
                                                const std::string& resource_version,
                                                std::function<void(Change)> on_change) {
  const std::string name = type.Name();
  const TimePoint now = context_.clock.Now();
  std::erase_if(unwatchable_until_, [&](const auto& entry) { return entry.second <= now; });
  std::erase_if(watches_, [](const auto& entry) { return entry.second.expired(); });
  if (!context_.config.sweep.watch_blockers || type.aggregated || resource_version.empty() ||
      unwatchable_until_.contains(name)) {
    return std::nullopt;
  }
  std::shared_ptr<Shared> shared = watches_[name].lock();
  if (!shared) {
    watches_[name] = shared = std::make_shared<Shared>();
    shared->watch = kube::Watch(
        context_.client, {.path = type.CollectionPath(), .resource_version = resource_version},
        [self = shared.get()](kube::WatchEvent event) {
          const bool removed = event.type == kube::WatchEvent::Type::kDeleted;
          for (auto [next, end] = self->subscribers.equal_range(event.meta.ns); next != end;
               ++next) {
            next->second(removed ? Change::kObjectRemoved : Change::kObjectChanged);
          }
        },
        [this, name, self = shared.get()](absl::Status cause) {
          watches_.erase(name);
          // Before 1.33 the stock role may not watch content at all.
          if (absl::IsPermissionDenied(cause) || absl::IsUnimplemented(cause)) {
            unwatchable_until_[name] = context_.clock.Now() + std::chrono::minutes(10);
          }
          for (const auto& [unused, notify] : self->subscribers) notify(Change::kWatchLost);
        });
  }
  const auto place = shared->subscribers.emplace(ns, std::move(on_change));
  return Handle([shared, place] { shared->subscribers.erase(place); });
}

}  // namespace nsctl::core
