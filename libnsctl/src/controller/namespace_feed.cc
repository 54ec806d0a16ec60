#include "controller/namespace_feed.h"

#include <fmt/format.h>

#include "kube/list.h"
#include "kube/watch.h"

namespace nsctl::controller {
namespace {

// No deletion is seen while the feed is down, so it never backs off far.
constexpr Backoff kFeedBackoff{.base = std::chrono::milliseconds(200),
                               .max = std::chrono::seconds(5)};

}  // namespace

NamespaceFeed::NamespaceFeed(Context& context, Listener& listener)
    : context_(context), listener_(listener) {
  List(Occasion::kAfterBreak);
}

void NamespaceFeed::Relist() {
  if (!std::exchange(watching_, false)) return;
  listener_.OnGap();
  List(Occasion::kOnRequest);
}

void NamespaceFeed::List(Occasion occasion) {
  listed_.clear();
  total_ = 0;
  activity_ = kube::ListAll(
      context_.client,
      {.path = std::string(kube::kNamespacesPath),
       .metadata_only = false,

       .priority = {Lane::kAhead}},
      [this](const kube::ObjectMeta& meta, std::string_view json) {
        ++total_;
        if (Report(meta, json)) listed_.insert(meta.name);
      },
      [this, occasion](absl::StatusOr<kube::PageInfo> page) {
        if (!page.ok()) return Recover("list", page.status(), Occasion::kAfterOutage);
        listener_.OnListed(std::exchange(listed_, {}), occasion);
        if (occasion != Occasion::kOnRequest) context_.observer.OnSynced();
        Watch(page->resource_version);
      });
}

void NamespaceFeed::Watch(std::string resource_version) {
  using Type = kube::WatchEvent::Type;
  watching_ = true;
  activity_ = kube::Watch(
      context_.client,
      {.path = std::string(kube::kNamespacesPath),
       .metadata_only = false,

       .resource_version = std::move(resource_version)},
      [this](kube::WatchEvent event) {
        if (event.type == Type::kDeleted) {
          --total_;
          if (event.meta.terminating) listener_.OnRemoved(event.meta, event.json);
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
        Recover("watch", cause, Occasion::kAfterBreak);
      });
}

bool NamespaceFeed::Report(const kube::ObjectMeta& meta, std::string_view json) {
  // An empty name would turn a namespace's paths into cluster-wide ones.
  const bool usable = meta.terminating && !meta.name.empty() && !meta.uid.empty();
  const kube::NamespaceState state = usable ? reader_.Namespace(json) : kube::NamespaceState();
  if (usable) listener_.OnSeen(meta, state, json);
  if (state.has_our_finalizer) {
    listener_.OnTerminating(meta, state, json);
  } else {
    listener_.OnSettled(meta.name);
  }
  return state.has_our_finalizer;
}

void NamespaceFeed::Recover(std::string_view attempt, const absl::Status& cause,
                            Occasion occasion) {
  watching_ = false;
  listener_.OnGap();
  // A 410 is routine, and a long outage is worth a line about once a minute.
  if (!absl::IsOutOfRange(cause)) {
    context_.observer.OnSyncLost(cause);
    std::string warning =
        fmt::format("cannot {} namespaces: {}; retrying", attempt, MessageOf(cause));
    if (warning != last_warning_ || failures_ % 16 == 0) context_.observer.OnWarning(warning);
    last_warning_ = std::move(warning);
  }
  activity_ = context_.clock.Schedule(kFeedBackoff.After(failures_++, context_.random()),
                                      [this, occasion] { List(occasion); });
}

}  // namespace nsctl::controller
