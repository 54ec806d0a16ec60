// Cuts streamed replies into single objects, so that memory is bounded by the
// largest object and not by the reply.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace nsctl::kube {

// Several times what etcd will store.
inline constexpr std::size_t kMaxObjectBytes = std::size_t{16} << 20;

using FrameSink = std::function<absl::Status(std::string_view)>;

// Finds the elements of a list's top-level "items". It only finds boundaries:
// the elements and the envelope still have to be parsed.
class ListSplitter {
 public:
  absl::Status Feed(std::string_view bytes, const FrameSink& on_item);

  // The document with an empty "items"; an error if it was cut short.
  absl::StatusOr<std::string_view> Envelope() const;

 private:
  enum class Place { kEnvelope, kBeforeFirstItem, kBeforeItem, kInItem, kAfterItem };

  absl::Status BetweenItems(char c);
  // Follows strings and nesting; returns whether `c` is outside any string.
  bool Track(char c);

  Place place_ = Place::kEnvelope;
  std::ptrdiff_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  std::string envelope_;
  std::string item_;
};

// Finds the events of a watch, one a line.
class LineSplitter {
 public:
  absl::Status Feed(std::string_view bytes, const FrameSink& on_line);
  bool InMidLine() const { return !partial_.empty(); }

 private:
  std::string partial_;
};

}  // namespace nsctl::kube
