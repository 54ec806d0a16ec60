// Consistent lists, streamed one object at a time.
#pragma once

#include <functional>
#include <string>

#include "kube/api_client.h"
#include "kube/reader.h"

namespace nsctl::kube {

struct ListQuery {
  std::string path;
  bool metadata_only = true;
  std::string label_selector;
  std::string field_selector;
  // Zero means the configured page size.
  std::int64_t limit = 0;
  std::string continue_token;
  Priority priority;
};

// Must not cancel the list. Objects may arrive from a list that then fails.
using ItemSink = std::function<void(const ObjectMeta& meta, std::string_view json)>;
using ListDone = std::function<void(absl::StatusOr<PageInfo>)>;

Handle ListPage(ApiClient& client, const ListQuery& query, ItemSink on_item, ListDone done);

// Follows continue tokens to the end, or until `keep_going` (if set) refuses
// the next page. `done` gets the last page read.
Handle ListAll(ApiClient& client, ListQuery query, ItemSink on_item, ListDone done,
               std::function<bool(const PageInfo&)> keep_going = nullptr);

}  // namespace nsctl::kube
