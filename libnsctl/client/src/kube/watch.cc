#include "kube/watch.h"

#include "kube/framing.h"

namespace nsctl::kube {
namespace {

class Watcher {
 public:
  Watcher(ApiClient& client, WatchQuery query, std::function<void(WatchEvent)> on_event,
          std::function<void(absl::Status)> on_broken)
      : client_(client),
        query_(std::move(query)),
        on_event_(std::move(on_event)),
        on_broken_(std::move(on_broken)) {}

  void Start() {
    const auto timeout = std::chrono::ceil<std::chrono::seconds>(
        query_.timeout.value_or(client_.config().watch_timeout));
    Call call{.request = {.target = query_.path + "?watch=true&allowWatchBookmarks=true",
                          .accept = query_.metadata_only ? kAcceptMetadata : kJson,
                          // A server that has not ended the watch by then is not there.
                          .timeout = timeout + timeout / 4 + std::chrono::seconds(1),
                          .is_watch = true},
              .verb = "watch",
              .priority = {Lane::kUrgent},
              .on_data = [this](std::string_view bytes) { return Feed(bytes); }};
    AddQuery(call.request.target, "timeoutSeconds", std::to_string(timeout.count()));
    AddQuery(call.request.target, "resourceVersion", query_.resource_version);
    AddQuery(call.request.target, "labelSelector", query_.label_selector);
    AddQuery(call.request.target, "fieldSelector", query_.field_selector);
    started_at_ = client_.clock().Now();
    activity_ = client_.Send(std::move(call), [this](Reply reply) { OnEnd(reply.status); });
  }

 private:
  absl::Status Feed(std::string_view bytes) {
    return lines_.Feed(bytes, [this](std::string_view line) {
      auto event = reader_.Event(line, query_.keep_json);
      if (!event.ok()) return event.status();
      if (!event->meta.resource_version.empty()) {
        query_.resource_version = event->meta.resource_version;
      }
      if (event->type != WatchEvent::Type::kBookmark) on_event_(*std::move(event));
      return absl::OkStatus();
    });
  }

  void OnEnd(const absl::Status& status) {
    if (!status.ok()) return on_broken_(status);
    if (lines_.InMidLine()) return on_broken_(absl::DataLossError("a watch event was cut"));
    // A server that ends every watch at once must not be asked in a tight loop.
    const Duration rest = started_at_ + std::chrono::seconds(1) - client_.clock().Now();
    activity_ = client_.clock().Schedule(std::max(rest, Duration::zero()), [this] { Start(); });
  }

  ApiClient& client_;
  WatchQuery query_;
  Notify<WatchEvent> on_event_;
  Done<absl::Status> on_broken_;
  LineSplitter lines_;
  Reader reader_;
  TimePoint started_at_;
  Handle activity_;
};

}  // namespace

Handle Watch(ApiClient& client, WatchQuery query, std::function<void(WatchEvent)> on_event,
             std::function<void(absl::Status)> on_broken) {
  return Launch<Watcher>(client, std::move(query), std::move(on_event), std::move(on_broken));
}

}  // namespace nsctl::kube
