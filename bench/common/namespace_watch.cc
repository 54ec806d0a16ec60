#include "common/namespace_watch.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <stdexcept>
#include <utility>

#include "support/admin_client.h"

namespace nsctl::bench {

NamespaceWatch::NamespaceWatch(Connection connection,
                               std::function<void(const NamespaceEvent&)> on_event)
    : connection_(std::move(connection)), on_event_(std::move(on_event)) {
  Open();
}

void NamespaceWatch::Open() {
  Request request{.target = "/api/v1/namespaces?watch=true&allowWatchBookmarks=true",
                  .accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
                  .timeout = std::chrono::hours(24),
                  .is_watch = true};
  if (!resource_version_.empty()) request.target += "&resourceVersion=" + resource_version_;
  partial_line_.clear();

  ResponseHandler handler;
  handler.on_head = [](const ResponseHead& head) {
    if (head.status != 200) {
      throw std::runtime_error("watching namespaces: HTTP " + std::to_string(head.status));
    }
  };
  handler.on_data = [this](std::string_view data) { Consume(data); };
  handler.on_end = [this](const absl::Status&) {
    reopening_ = connection_.clock->Schedule(std::chrono::milliseconds(10), [this] { Open(); });
  };
  stream_ = connection_.transport->Send(std::move(request), std::move(handler));
}

void NamespaceWatch::Consume(std::string_view data) {
  for (auto end = data.find('\n'); end != std::string_view::npos; end = data.find('\n')) {
    partial_line_ += data.substr(0, end);
    data.remove_prefix(end + 1);
    const boost::json::value event = boost::json::parse(std::exchange(partial_line_, {}));
    const std::string type = test::StringAt(event, "/type");
    if (type == "ERROR")
      throw std::runtime_error("watching namespaces: " + boost::json::serialize(event));
    resource_version_ = test::StringAt(event, "/object/metadata/resourceVersion");
    if (type == "BOOKMARK") continue;
    on_event_({.name = test::StringAt(event, "/object/metadata/name"),
               .terminating = !test::StringAt(event, "/object/metadata/deletionTimestamp").empty(),
               .gone = type == "DELETED"});
  }
  partial_line_ += data;
}

}  // namespace nsctl::bench
