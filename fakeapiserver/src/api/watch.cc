#include "api/watch.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/handlers.h"
#include "api/selector.h"

namespace nsctl::fake {
namespace {

constexpr Duration kBookmarkInterval = std::chrono::seconds(60);
constexpr Duration kLastBookmarkLead = std::chrono::seconds(2);
constexpr std::int64_t kDefaultWatchSeconds = 1800;
constexpr std::int64_t kMaxWatchSeconds = 366 * 24 * 3600;

class Watch {
 public:
  Watch(Cluster& cluster, const ApiRequest& request, ReplyChannel& channel)
      : cluster_(cluster),
        channel_(channel),
        type_(Resolve(cluster, request)),
        format_(cluster, *type_, request),
        selector_(*type_, request),
        faults_(cluster.FaultsFor(request)) {
    format_.RequireSingle();
    const auto from = static_cast<std::uint64_t>(request.Number("resourceVersion").value_or(0));
    std::int64_t seconds = std::min(request.Number("timeoutSeconds").value_or(0), kMaxWatchSeconds);
    if (seconds <= 0) seconds = kDefaultWatchSeconds;
    const bool marks_initial_events = request.Flag("sendInitialEvents");
    if (marks_initial_events && request.Query("resourceVersionMatch") != "NotOlderThan") {
      throw Invalid("ListOptions", "",
                    "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan");
    }

    channel_.Send(ResponseHead{.status = 200, .content_type = "application/json"});
    if (from == 0 || marks_initial_events) {
      SendExisting();
      if (marks_initial_events)
        SendBookmark(R"(,"annotations":{"k8s.io/initial-events-end":"true"})");
    } else {
      Replay(from);
    }

    auto& watchers = type_->collection->watchers;
    id_ = watchers.empty() ? 1 : watchers.rbegin()->first + 1;
    watchers[id_] = {[this](const StoredChange& change) { SendChange(change); }, [this] { End(); }};
    end_ = cluster_.clock->Now() + std::chrono::seconds(seconds);
    timeout_ = cluster_.clock->Schedule(std::chrono::seconds(seconds), [this] { End(); });
    if (request.Flag("allowWatchBookmarks")) ScheduleBookmark();
  }

  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { type_->collection->watchers.erase(id_); }

 private:
  void SendExisting() {
    selector_.Scan(*type_->collection, "", cluster_.store.revision(), [&](const ObjectPtr& object) {
      if (selector_.Matches(*object)) SendEvent("ADDED", format_.Single(*object));
      return true;
    });
  }

  void Replay(std::uint64_t from) {
    const Collection& collection = *type_->collection;
    if (from < collection.compacted) {
      const std::string message =
          fmt::format("too old resource version: {} ({})", from, collection.compacted);
      SendEvent("ERROR", ErrorWithCode(410, message).ToJson());
      return End();
    }
    auto change =
        std::partition_point(collection.history.begin(), collection.history.end(),
                             [&](const StoredChange& old) { return old.revision <= from; });
    for (; change != collection.history.end(); ++change) SendChange(*change);
  }

  void SendChange(const StoredChange& change) {
    const bool matched = change.before && selector_.Matches(*change.before);
    const bool matches = change.after && selector_.Matches(*change.after);
    if (matches) {
      SendEvent(matched ? "MODIFIED" : "ADDED", format_.Single(*change.after));
    } else if (matched) {
      Object last = *change.before;
      last.revision = change.revision;
      SendEvent("DELETED", format_.Single(last));
    }
  }

  void ScheduleBookmark() {
    const Duration until_last = end_ - kLastBookmarkLead - cluster_.clock->Now();
    if (until_last <= Duration::zero()) return;
    bookmark_ = cluster_.clock->Schedule(std::min(kBookmarkInterval, until_last), [this] {
      SendBookmark("");
      ScheduleBookmark();
    });
  }

  void SendBookmark(std::string_view more_metadata) {
    SendEvent("BOOKMARK",
              fmt::format(R"({{{}"metadata":{{"resourceVersion":"{}"{}}}}})",
                          format_.type_members(), cluster_.store.revision(), more_metadata));
  }

  void SendEvent(std::string_view kind, const std::string& object) {
    silent_ = silent_ || cluster_.Chance(faults_.watch_silence);
    if (silent_) return;
    std::string line = fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", kind, object);
    const bool breaks = cluster_.Chance(faults_.watch_break);
    if (breaks) line.resize(cluster_.random() % line.size());
    channel_.Send(std::move(line));
    if (breaks) channel_.Send(absl::UnavailableError("connection reset by peer"));
  }

  void End() {
    if (!silent_) channel_.Send(absl::OkStatus());
  }

  Cluster& cluster_;
  ReplyChannel& channel_;
  TypePtr type_;
  Format format_;
  Selector selector_;
  const FaultConfig& faults_;
  std::uint64_t id_ = 0;
  bool silent_ = false;
  TimePoint end_;
  Handle timeout_;
  Handle bookmark_;
};

}  // namespace

void StartWatch(Cluster& cluster, const ApiRequest& request, ReplyChannel& channel) {
  channel.Keep(Handle([watch = std::make_shared<Watch>(cluster, request, channel)] {}));
}

}  // namespace nsctl::fake
