#include "common/namespace_watch.h"

#include <stdexcept>
#include <utility>

#include "common/request.h"

namespace nsctl::bench {

NamespaceWatch::NamespaceWatch(Connection connection,
                               std::function<void(const NamespaceEvent&)> on_event,
                               OnFault on_fault)
    : connection_(std::move(connection)), on_event_(std::move(on_event)), on_fault_(on_fault) {
  Open();
}

// With no resource version, a watch begins with every namespace, and so stands for a list.
void NamespaceWatch::Open() {
  Request request{.target = "/api/v1/namespaces?watch=true&allowWatchBookmarks=true",
                  .accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
                  .timeout = std::chrono::minutes(5),
                  .is_watch = true};
  if (!resource_version_.empty()) request.target += "&resourceVersion=" + resource_version_;
  lines_ = {};
  refused_ = false;

  ResponseHandler handler;
  handler.on_head = [this](const ResponseHead& head) {
    if (head.status != 200) Refused("HTTP " + std::to_string(head.status));
  };
  handler.on_data = [this](std::string_view data) {
    const absl::Status split = lines_.Feed(data, [this](std::string_view line) {
      if (!refused_) Read(line);
      return absl::OkStatus();
    });
    if (!split.ok()) Refused(std::string(split.message()));
  };
  handler.on_end = [this](const absl::Status& status) {
    const bool starts_over = on_fault_ == OnFault::kStartOver && (refused_ || !status.ok());
    if (starts_over) resource_version_.clear();
    // A pause in a watch that resumes would be taken for a namespace's lag.
    const std::chrono::milliseconds pause(starts_over ? 800 : status.ok() ? 0 : 50);
    reopening_ = connection_.clock->Schedule(pause, [this] { Open(); });
  };
  stream_ = connection_.transport->Send(std::move(request), std::move(handler));
}

void NamespaceWatch::Read(std::string_view line) {
  const boost::json::value event = boost::json::parse(line);
  const std::string type = StringAt(event, "/type");
  if (type == "ERROR") return Refused(StringAt(event, "/object/message"));
  resource_version_ = StringAt(event, "/object/metadata/resourceVersion");
  if (type == "BOOKMARK") return;
  on_event_({.name = StringAt(event, "/object/metadata/name"),
             .terminating = !StringAt(event, "/object/metadata/deletionTimestamp").empty(),
             .gone = type == "DELETED"});
}

void NamespaceWatch::Refused(std::string_view cause) {
  if (on_fault_ == OnFault::kResumeOrThrow)
    throw std::runtime_error("cannot watch namespaces: " + std::string(cause));
  refused_ = true;
}

}  // namespace nsctl::bench
