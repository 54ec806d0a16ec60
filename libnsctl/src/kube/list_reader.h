// Reads one page of a list as it arrives, so that memory is bounded by the largest object and not
// by the reply.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "kube/reader.h"

namespace nsctl::kube {

class ListReader {
 public:
  using Sink = std::function<void(const ObjectMeta& meta, std::string_view json)>;

  explicit ListReader(Sink on_item) : on_item_(std::move(on_item)) {}

  // Items may be held back until more bytes come, or until Finish.
  absl::Status Feed(std::string_view bytes);

  // An error unless the bytes were one whole list.
  absl::StatusOr<PageInfo> Finish();

 private:
  enum class Place { kBeforeItems, kAtFirstItem, kAtItem, kAfterItem, kAfterItems };

  // An object that is cut is parsed again from its start, so bytes are gathered first.
  static constexpr std::size_t kBatchBytes = 64 << 10;

  absl::Status ReadPending();
  void FindItems(std::string_view& rest);
  absl::Status ReadItems(std::string_view& rest);

  Sink on_item_;
  Place place_ = Place::kBeforeItems;
  // The reply up to the bracket that opens its items.
  std::string head_;
  std::string pending_;
  std::size_t read_at_size_ = kBatchBytes;
};

}  // namespace nsctl::kube
