// Cuts a watch into its events and a list into its items, so that memory is bounded by the largest
// object. simdjson takes only whole documents; it is also what checks that each piece is JSON.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace nsctl::kube {

// Several times what etcd will store.
inline constexpr std::size_t kMaxObjectBytes = std::size_t{16} << 20;

using FrameSink = std::function<absl::Status(std::string_view)>;

// Finds the events of a watch, one a line.
class LineSplitter {
 public:
  absl::Status Feed(std::string_view bytes, const FrameSink& on_line);
  bool InMidLine() const { return !partial_.empty(); }

 private:
  std::string partial_;
};

// Follows JSON text in and out of its strings, objects and arrays.
class Nesting {
 public:
  // Whether `c` is outside every string.
  bool Step(char c);

  // Steps until the depth has fallen to `floor`, or `bytes` end. Returns how many it took.
  std::size_t StepOutTo(std::int64_t floor, std::string_view bytes);

  std::int64_t depth() const { return depth_; }

 private:
  std::int64_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

// The bytes of the object that is the value of the member at `position` in the object `json`.
std::string_view ObjectInMember(std::string_view json, std::size_t position);

// Finds the items of a list.
class ListSplitter {
 public:
  // A sink that parses fails, with no other effect, on what is not one whole object. So it can be
  // offered a guess at an item, which is quicker than following each byte.
  enum class Sink { kTrusts, kParses };

  explicit ListSplitter(Sink sink) : guessing_(sink == Sink::kParses) {}

  absl::Status Feed(std::string_view bytes, const FrameSink& on_item);

  // What was fed, without the items.
  absl::StatusOr<std::string_view> Envelope() const;

 private:
  enum class Place { kInEnvelope, kBeforeFirstItem, kBeforeItem, kInItem, kAfterItem };

  // Each takes what it has read off the front of `bytes`.
  absl::Status ReadEnvelope(std::string_view& bytes);
  absl::Status ReadBetweenItems(std::string_view& bytes);
  absl::Status ReadItem(std::string_view& bytes, const FrameSink& on_item);

  bool guessing_;
  Place place_ = Place::kInEnvelope;
  Nesting nesting_;
  std::string envelope_;
  std::string partial_;
};

}  // namespace nsctl::kube
