// Reads one page of a list as it arrives, so that memory is bounded by the largest object and not
// by the reply.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "kube/framing.h"
#include "kube/reader.h"

namespace nsctl::kube {

class ListReader {
 public:
  using Sink = std::function<void(const ObjectMeta& meta, std::string_view json)>;

  explicit ListReader(Sink on_item) : on_item_(std::move(on_item)) {}

  absl::Status Feed(std::string_view bytes);

  // An error unless the bytes were one whole list.
  absl::StatusOr<PageInfo> Finish();

 private:
  Sink on_item_;
  ListSplitter splitter_{ListSplitter::Sink::kParses};
  Reader reader_;
};

// Counts the items of a list, and parses none. What is not a list has none.
class ItemCounter {
 public:
  void Feed(std::string_view bytes);
  int count() const { return count_; }

 private:
  ListSplitter splitter_{ListSplitter::Sink::kTrusts};
  absl::Status status_;
  int count_ = 0;
};

}  // namespace nsctl::kube
