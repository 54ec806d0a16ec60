#include "engine/wait/blocker_monitor.h"

#include "engine/sweep/count_objects.h"
#include "kube/watch.h"

namespace nsctl::controller {
namespace {

// Each takes a connection, and so a file descriptor.
constexpr std::size_t kMaxWatches = 16;
constexpr Duration kUnwatchableSpell = std::chrono::minutes(10);
constexpr Duration kShortestPoll = std::chrono::seconds(3);
// A costly poll runs less often, so that a type never draws more than this.
constexpr Duration kPollTimePerRequest = std::chrono::seconds(1);

}  // namespace

void BlockerMonitor::Source::Tell(const std::string& ns, News news) {
  for (auto [next, end] = subscribers.equal_range(ns); next != end; ++next) next->second(news);
}

BlockerMonitor::Subscription BlockerMonitor::Subscribe(const TypeRef& type, const std::string& ns,
                                                       const std::string& resource_version,
                                                       Notify<News> on_news) {
  const std::string name = type->Name();
  const TimePoint now = context_.clock.Now();
  std::erase_if(unwatchable_until_, [&](const auto& entry) { return entry.second <= now; });
  for (Sources* const sources : {&watches_, &polls_}) {
    std::erase_if(*sources, [](const auto& entry) { return entry.second.expired(); });
  }
  const bool watched = !type->aggregated && !resource_version.empty() &&
                       !unwatchable_until_.contains(name) &&
                       (watches_.contains(name) || watches_.size() < kMaxWatches);
  std::weak_ptr<Source>& known = (watched ? watches_ : polls_)[name];
  const bool is_new = known.expired();
  const std::shared_ptr<Source> source = is_new ? std::make_shared<Source>() : known.lock();
  known = source;
  // Its preferred version may have changed.
  source->type = type;
  if (is_new) watched ? Watch(*source, resource_version) : PollAfter(*source, kShortestPoll);
  const auto place = source->subscribers.emplace(ns, std::move(on_news));
  return {Handle([source, place] { source->subscribers.erase(place); }), watched};
}

void BlockerMonitor::Watch(Source& source, const std::string& resource_version) {
  source.activity = kube::Watch(
      context_.client,
      {.path = source.type->CollectionPath(), .resource_version = resource_version},
      [&source](const kube::WatchEvent& event) {
        const bool removed = event.type == kube::WatchEvent::Type::kDeleted;
        source.Tell(event.meta.ns, removed ? News::kObjectRemoved : News::kObjectChanged);
      },
      [this, &source](const absl::Status& cause) {
        watches_.erase(source.type->Name());
        // Before 1.33 the stock role may not watch content at all.
        if (absl::IsPermissionDenied(cause) || absl::IsUnimplemented(cause)) {
          unwatchable_until_[source.type->Name()] = context_.clock.Now() + kUnwatchableSpell;
        }
        for (auto& [ns, on_news] : source.subscribers) on_news(News::kWatchLost);
      });
}

void BlockerMonitor::PollAfter(Source& source, Duration delay) {
  source.activity = context_.clock.Schedule(delay, [this, &source] { Poll(source); });
}

void BlockerMonitor::Poll(Source& source) {
  const auto names = std::make_shared<std::vector<std::string>>();
  for (const auto& [ns, unused] : source.subscribers) {
    if (names->empty() || names->back() != ns) names->push_back(ns);
  }
  source.activity = CountObjects(
      context_.client, planner_,
      {.type = source.type, .namespaces = names, .priority = {Lane::kRetry}},
      [&source, names](std::size_t index, const absl::StatusOr<policy::ObjectCounts>& counts) {
        if (counts.ok() && counts->objects == 0) source.Tell((*names)[index], News::kAllRemoved);
      },
      [this, &source](std::int64_t cost) {
        PollAfter(source, std::max(kShortestPoll, cost * kPollTimePerRequest));
      });
}

}  // namespace nsctl::controller
