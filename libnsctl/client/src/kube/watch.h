// A watch that renews itself for as long as the server ends it cleanly.
#pragma once

#include <functional>
#include <string>

#include "kube/api_client.h"
#include "kube/reader.h"

namespace nsctl::kube {

struct WatchQuery {
  std::string path;
  bool metadata_only = true;
  std::string label_selector;
  std::string field_selector;
  // Events after this version are delivered.
  std::string resource_version;
  // How long before it is renewed, if not the configured time.
  std::optional<Duration> timeout;
  // Every event has its object's text.
  bool keep_json = false;
};

// `on_event` gets no bookmarks and must not cancel the watch. `on_broken` ends
// it: a refusal, a 410, a lost connection, or silence past the watch's timeout.
Handle Watch(ApiClient& client, WatchQuery query, std::function<void(WatchEvent)> on_event,
             std::function<void(absl::Status)> on_broken);

}  // namespace nsctl::kube
