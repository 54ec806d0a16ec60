#include "tools/departure_watch.h"

#include "kube/list.h"
#include "kube/watch.h"
#include "policy/backoff.h"

namespace nsctl::tools {
namespace {

constexpr policy::Backoff kRewatchBackoff{.base = std::chrono::milliseconds(200),
                                          .max = std::chrono::seconds(5)};

}  // namespace

Handle DepartureWatch::Follow(const std::string& name, Follower follower) {
  if (followers_.empty()) FindVersion();
  const auto place = followers_.emplace(name, std::move(follower));
  return Handle([this, place] {
    followers_.erase(place);
    if (followers_.empty()) activity_.Reset();
  });
}

// A list of one says where to watch from, at the same cost in a cluster of any size.
void DepartureWatch::FindVersion() {
  activity_ = kube::ListPage(
      client_,
      {.path = std::string(kube::kNamespacesPath), .limit = 1, .priority = {kube::Lane::kAhead}},
      [](const kube::ObjectMeta&, std::string_view) {},
      [this](const absl::StatusOr<kube::PageInfo>& page) {
        // Without the right to list, the followers are left to poll.
        if (page.ok() || absl::IsPermissionDenied(page.status())) CloseGap();
        page.ok() ? WatchFrom(page->resource_version) : Recover();
      });
}

void DepartureWatch::WatchFrom(std::string resource_version) {
  activity_ = kube::Watch(
      client_,
      {.path = std::string(kube::kNamespacesPath), .resource_version = std::move(resource_version)},
      [this](const kube::WatchEvent& event) {
        if (event.type != kube::WatchEvent::Type::kDeleted) return;
        const auto [first, last] = followers_.equal_range(event.meta.name);
        for (auto entry = first; entry != last; ++entry) entry->second.on_gone(event.meta.uid);
      },
      [this, started = client_.clock().Now()](const absl::Status&) {
        if (client_.clock().Now() - started > kRewatchBackoff.max) failures_ = 0;
        Recover();
      });
}

void DepartureWatch::CloseGap() {
  for (const auto& [name, follower] : followers_) follower.on_gap_closed();
}

void DepartureWatch::Recover() {
  activity_ = client_.clock().Schedule(kRewatchBackoff.After(failures_++, random_()),
                                       [this] { FindVersion(); });
}

}  // namespace nsctl::tools
