#include "controller/namespace_feed.h"

#include <fmt/core.h>

#include "kube/list.h"
#include "kube/watch.h"

namespace nsctl::core {
namespace {

// No deletion is seen while the feed is down, so it never backs off far.
constexpr BackoffConfig kFeedBackoff{.base = std::chrono::milliseconds(200),
                                     .max = std::chrono::seconds(5)};

}  // namespace

NamespaceFeed::NamespaceFeed(Context& context, Listener& listener, std::int64_t& total)
    : context_(context), listener_(listener), total_(total) {
  List();
}

void NamespaceFeed::List() {
  listed_.clear();
  total_ = 0;
  activity_ = kube::ListAll(
      context_.client,
      {.path = std::string(kube::kNamespacesPath),
       .metadata_only = false,
       .label_selector = context_.config.namespace_selector,
       .lane = Lane::kUrgent},
      [this](const kube::ObjectMeta& meta, std::string_view json) {
        ++total_;
        if (Report(meta, json)) listed_.insert(meta.name);
      },
      [this](absl::StatusOr<kube::PageInfo> page) {
        if (!page.ok()) return Recover("list", page.status());
        listener_.OnListed(std::exchange(listed_, {}));
        Watch(page->resource_version);
      });
}

void NamespaceFeed::Watch(std::string resource_version) {
  using Type = kube::WatchEvent::Type;
  activity_ = kube::Watch(
      context_.client,
      {.path = std::string(kube::kNamespacesPath),
       .metadata_only = false,
       .label_selector = context_.config.namespace_selector,
       .resource_version = std::move(resource_version)},
      [this](kube::WatchEvent event) {
        if (event.type == Type::kDeleted) {
          --total_;
          return listener_.OnSettled(event.meta.name);
        }
        if (event.type == Type::kAdded) ++total_;
        Report(event.meta, event.json);
      },
      [this, started = context_.clock.Now()](absl::Status cause) {
        if (context_.clock.Now() - started > kFeedBackoff.max) {
          failures_ = 0;
          last_warning_.clear();
        }
        Recover("watch", cause);
      });
}

bool NamespaceFeed::Report(const kube::ObjectMeta& meta, std::string_view json) {
  const auto& uids = context_.config.namespace_uids;
  // An empty name would turn a namespace's paths into cluster-wide ones.
  const bool ours = meta.terminating && !meta.name.empty() && !meta.uid.empty() &&
                    (uids.empty() || std::ranges::find(uids, meta.uid) != uids.end()) &&
                    reader_.HasOurFinalizer(json);
  if (ours) {
    listener_.OnTerminating(meta, json);
  } else {
    listener_.OnSettled(meta.name);
  }
  return ours;
}

void NamespaceFeed::Recover(std::string_view phase, const absl::Status& cause) {
  listener_.OnGap();
  if (!absl::IsOutOfRange(cause)) context_.observer.OnSyncLost(cause);
  std::string warning = fmt::format("cannot {} namespaces: {}; retrying", phase, MessageOf(cause));
  // A 410 is routine, and a long outage is worth a line about once a minute.
  if (!absl::IsOutOfRange(cause) && (warning != last_warning_ || failures_ % 16 == 0)) {
    context_.observer.OnWarning(warning);
    last_warning_ = std::move(warning);
  }
  activity_ = context_.clock.Schedule(Backoff(kFeedBackoff, failures_++, context_.random),
                                      [this] { List(); });
}

}  // namespace nsctl::core
