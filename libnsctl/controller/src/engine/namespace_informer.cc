#include "engine/namespace_informer.h"

#include <fmt/format.h>

#include "kube/list.h"
#include "kube/watch.h"

namespace nsctl::controller {
namespace {

// No deletion is seen while the informer is down, so it never backs off far.
constexpr Backoff kRelistBackoff{.base = std::chrono::milliseconds(200),
                                 .max = std::chrono::seconds(5)};
constexpr Duration kPollWhileRefused = std::chrono::seconds(1);

}  // namespace

Handle NamespaceInformer::Listen(Listener& listener) {
  NSCTL_INVARIANT(listener_ == &nobody_);
  listener_ = &listener;
  watching_ = false;
  failures_ = 0;
  List(Occasion::kAfterBreak);
  return Handle([this] {
    listener_ = &nobody_;
    StopIfUnused();
  });
}

Handle NamespaceInformer::Follow(const std::string& name, Follower follower) {
  if (listener_ == &nobody_ && followers_.empty()) List(Occasion::kAfterBreak);
  const auto place = followers_.emplace(name, std::move(follower));
  return Handle([this, place] {
    followers_.erase(place);
    StopIfUnused();
  });
}

void NamespaceInformer::StopIfUnused() {
  if (listener_ != &nobody_ || !followers_.empty()) return;
  watching_ = false;
  activity_.Reset();
}

void NamespaceInformer::Relist() {
  if (!std::exchange(watching_, false)) return;
  listener_->OnGap();
  List(Occasion::kOnRequest);
}

void NamespaceInformer::List(Occasion occasion) {
  listed_.clear();
  listed_uids_.clear();
  total_ = 0;
  activity_ = kube::ListAll(
      context_.client,
      {.path = std::string(kube::kNamespacesPath),
       .metadata_only = false,

       .priority = {Lane::kAhead}},
      [this](const kube::ObjectMeta& meta, std::string_view json) {
        ++total_;
        listed_uids_.insert(meta.uid);
        const kube::NamespaceState state =
            meta.terminating ? reader_.Namespace(json) : kube::NamespaceState();
        if (Report(meta, state, json)) listed_.insert(meta.name);
      },
      [this, occasion](absl::StatusOr<kube::PageInfo> page) {
        if (!page.ok()) return Recover("list", page.status(), Occasion::kAfterOutage);
        listener_->OnListed(std::exchange(listed_, {}), occasion);
        const std::set<std::string> present = std::exchange(listed_uids_, {});
        for (const auto& [name, follower] : followers_) follower.on_listed(present);
        if (listener_ != &nobody_ && occasion != Occasion::kOnRequest) context_.observer.OnSynced();
        Watch(page->resource_version);
      });
}

void NamespaceInformer::Watch(std::string resource_version) {
  using Type = kube::WatchEvent::Type;
  watching_ = true;
  activity_ = kube::Watch(
      context_.client,
      {.path = std::string(kube::kNamespacesPath),
       .metadata_only = false,
       .resource_version = std::move(resource_version),
       .keep_json = HasSteps()},
      [this](kube::WatchEvent event) {
        if (event.type == Type::kDeleted) {
          --total_;
          const auto [first, last] = followers_.equal_range(event.meta.name);
          for (auto entry = first; entry != last; ++entry) entry->second.on_removed(event.meta.uid);
          if (event.meta.terminating)
            listener_->OnRemoved({event.meta.name, event.meta.uid}, event.state);
          return listener_->OnSettled(event.meta.name);
        }
        if (event.type == Type::kAdded) ++total_;
        Report(event.meta, event.state, event.json);
      },
      [this, started = context_.clock.Now()](absl::Status cause) {
        if (context_.clock.Now() - started > kRelistBackoff.max) {
          failures_ = 0;
          last_warning_.clear();
        }
        Recover("watch", cause, Occasion::kAfterBreak);
      });
}

// Returns whether there is work to do. Without the "kubernetes" finalizer, it could vanish and be
// created again at any moment.
bool NamespaceInformer::Report(const kube::ObjectMeta& meta, const kube::NamespaceState& state,
                               std::string_view json) {
  if (meta.terminating || HasSteps()) listener_->OnVersion(meta, json);
  // An empty name would turn a namespace's paths into cluster-wide ones.
  const bool usable = meta.terminating && !meta.name.empty() && !meta.uid.empty();
  if (usable) listener_->OnTerminating({meta.name, meta.uid}, state, json);
  if (usable && state.has_kubernetes_finalizer) return true;
  listener_->OnSettled(meta.name);
  return false;
}

void NamespaceInformer::Recover(std::string_view attempt, const absl::Status& cause,
                                Occasion occasion) {
  watching_ = false;
  listener_->OnGap();
  // A 410 is routine, and a long outage is worth a line about once a minute.
  if (listener_ != &nobody_ && !absl::IsOutOfRange(cause)) {
    context_.observer.OnSyncLost(cause);
    std::string warning =
        fmt::format("cannot {} namespaces: {}; retrying", attempt, MessageOf(cause));
    if (warning != last_warning_ || failures_ % 16 == 0) context_.observer.OnWarning(warning);
    last_warning_ = std::move(warning);
  }
  Duration delay = kRelistBackoff.After(failures_++, context_.random());
  if (!followers_.empty() && (absl::IsPermissionDenied(cause) || absl::IsUnauthenticated(cause))) {
    for (const auto& [name, follower] : followers_) follower.on_listed({});
    delay = kPollWhileRefused;
  }
  activity_ = context_.clock.Schedule(delay, [this, occasion] { List(occasion); });
}

}  // namespace nsctl::controller
