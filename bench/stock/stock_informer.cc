#include "stock/stock_informer.h"

#include <boost/json/parse.hpp>
#include <utility>

#include "support/admin_client.h"

namespace nsctl::bench {

StockInformer::StockInformer(Connection connection,
                             std::function<void(const std::string&)> on_terminating)
    : connection_(std::move(connection)), on_terminating_(std::move(on_terminating)) {
  Watch();
  ResyncLater();
}

// With no resource version, a watch begins with every namespace, and so stands for a list.
void StockInformer::Watch() {
  Request request{.target = "/api/v1/namespaces?watch=true&allowWatchBookmarks=true",
                  .accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
                  .timeout = std::chrono::minutes(5),
                  .is_watch = true};
  if (!resource_version_.empty()) request.target += "&resourceVersion=" + resource_version_;
  partial_line_.clear();
  accepted_ = false;

  ResponseHandler handler;
  handler.on_head = [this](const ResponseHead& head) { accepted_ = head.status == 200; };
  handler.on_data = [this](std::string_view data) {
    if (!accepted_) return;
    for (auto end = data.find('\n'); end != std::string_view::npos; end = data.find('\n')) {
      ReadEvent(std::exchange(partial_line_, {}).append(data.substr(0, end)));
      data.remove_prefix(end + 1);
    }
    partial_line_ += data;
  };
  handler.on_end = [this](const absl::Status& status) {
    const bool clean = accepted_ && status.ok();
    if (!clean) resource_version_.clear();
    next_watch_ = connection_.clock->Schedule(std::chrono::milliseconds(clean ? 0 : 800),
                                              [this] { Watch(); });
  };
  stream_ = connection_.transport->Send(std::move(request), std::move(handler));
}

void StockInformer::ReadEvent(std::string_view line) {
  const boost::json::value event = boost::json::parse(line);
  const std::string type = test::StringAt(event, "/type");
  if (type == "ERROR") accepted_ = false;
  if (!accepted_) return;
  resource_version_ = test::StringAt(event, "/object/metadata/resourceVersion");
  if (type == "BOOKMARK") return;
  const std::string name = test::StringAt(event, "/object/metadata/name");
  if (type == "DELETED") {
    is_terminating_.erase(name);
    return;
  }
  const bool terminating = !test::StringAt(event, "/object/metadata/deletionTimestamp").empty();
  is_terminating_[name] = terminating;
  if (terminating) on_terminating_(name);
}

void StockInformer::ResyncLater() {
  next_resync_ = connection_.clock->Schedule(std::chrono::minutes(5), [this] {
    for (const auto& [name, terminating] : is_terminating_) {
      if (terminating) on_terminating_(name);
    }
    ResyncLater();
  });
}

}  // namespace nsctl::bench
