// Cuts a watch into its events, so that memory is bounded by the largest object.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace nsctl::kube {

// Several times what etcd will store.
inline constexpr std::size_t kMaxObjectBytes = std::size_t{16} << 20;

using FrameSink = std::function<absl::Status(std::string_view)>;

absl::Status ObjectTooLarge();

// Finds the events of a watch, one a line.
class LineSplitter {
 public:
  absl::Status Feed(std::string_view bytes, const FrameSink& on_line);
  bool InMidLine() const { return !partial_.empty(); }

 private:
  std::string partial_;
};

}  // namespace nsctl::kube
