#include "common/watch.h"

#include <stdexcept>
#include <utility>

#include "common/request.h"

namespace nsctl::bench {

Watch::Watch(Connection connection, Request list, OnFault on_fault, OnEvent on_event)
    : connection_(std::move(connection)),
      list_(std::move(list)),
      on_fault_(on_fault),
      on_event_(std::move(on_event)) {
  Open();
}

// With no resource version, a watch begins with every object, and so stands for a list.
void Watch::Open() {
  Request request = list_;
  request.target += request.target.find('?') == std::string::npos ? '?' : '&';
  request.target += "watch=true&allowWatchBookmarks=true";
  if (!resource_version_.empty()) request.target += "&resourceVersion=" + resource_version_;
  request.timeout = std::chrono::minutes(5);
  request.is_watch = true;
  unread_.clear();
  refused_ = false;

  ResponseHandler handler;
  handler.on_head = [this](const ResponseHead& head) {
    if (head.status != 200) Refused("HTTP " + std::to_string(head.status));
  };
  handler.on_data = [this](std::string_view data) {
    for (std::size_t end = 0; !refused_ && (end = data.find('\n')) != data.npos;
         data.remove_prefix(end + 1)) {
      Read(std::exchange(unread_, {}).append(data.substr(0, end)));
    }
    unread_ += data;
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

void Watch::Read(std::string_view line) {
  const boost::json::value event = boost::json::parse(line);
  const std::string type = StringAt(event, "/type");
  if (type == "ERROR") return Refused(StringAt(event, "/object/message"));
  resource_version_ = StringAt(event, "/object/metadata/resourceVersion");
  if (type != "BOOKMARK") on_event_(event.at("object"), type == "DELETED");
}

void Watch::Refused(std::string_view cause) {
  if (on_fault_ == OnFault::kResumeOrThrow)
    throw std::runtime_error("cannot watch " + list_.target + ": " + std::string(cause));
  refused_ = true;
}

}  // namespace nsctl::bench
