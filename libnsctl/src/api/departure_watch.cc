#include "api/departure_watch.h"

#include "kube/list.h"
#include "kube/watch.h"
#include "policy/backoff.h"

namespace nsctl::api {
namespace {

constexpr policy::Backoff kRewatchBackoff{.base = std::chrono::milliseconds(200),
                                          .max = std::chrono::seconds(5)};

// For more followers than this, one list is cheaper than a read of each.
constexpr std::size_t kMostPresenceReads = 10;

constexpr Duration kPresencePoll = std::chrono::seconds(1);

}  // namespace

Handle DepartureWatch::Follow(const std::string& name, Follower follower) {
  if (followers_.empty()) FindVersionAfter(Duration::zero());
  const auto place = followers_.emplace(name, std::move(follower));
  return Handle([this, place] {
    followers_.erase(place);
    if (followers_.empty()) activity_.Reset();
  });
}

// A list of one says where to watch from, at the same cost in a cluster of any size.
void DepartureWatch::FindVersion() {
  const bool lists_all = followers_.size() > kMostPresenceReads;
  const auto present = std::make_shared<std::set<std::string>>();
  activity_ = kube::ListAll(
      client_,
      {.path = std::string(kube::kNamespacesPath),
       .limit = lists_all ? 0 : 1,
       .priority = {kube::Lane::kAhead}},
      [present](const kube::ObjectMeta& meta, std::string_view) { present->insert(meta.uid); },
      [this, present](const absl::StatusOr<kube::PageInfo>& page) {
        const bool polls = IsRefusal(page.status());
        if (!page.ok() && !polls) return Recover();
        for (const auto& [name, follower] : followers_) follower.on_gap_closed(*present);
        polls ? FindVersionAfter(kPresencePoll) : WatchFrom(page->resource_version);
      },
      [lists_all](const kube::PageInfo&) { return lists_all; });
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

void DepartureWatch::FindVersionAfter(Duration delay) {
  activity_ = client_.clock().Schedule(delay, [this] { FindVersion(); });
}

void DepartureWatch::Recover() { FindVersionAfter(kRewatchBackoff.After(failures_++, random_())); }

}  // namespace nsctl::api
