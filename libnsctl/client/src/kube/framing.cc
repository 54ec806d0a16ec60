#include "kube/framing.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace nsctl::kube {
namespace {

constexpr std::string_view kJsonSpace = " \t\r\n";

// Inside the list's own object and its array of items.
constexpr std::int64_t kItemsDepth = 2;

constexpr std::array<std::int64_t, 256> kDepthChange = [] {
  std::array<std::int64_t, 256> change{};
  change['{'] = change['['] = 1;
  change['}'] = change[']'] = -1;
  return change;
}();

absl::Status ObjectTooLarge() {
  return absl::DataLossError("the reply holds an object larger than 16 MiB");
}

// Adds `piece` to the frame that `partial` begins. One that came in a single piece is not copied.
absl::Status Gather(std::string& partial, std::string_view piece, bool is_last,
                    const FrameSink& on_frame) {
  if (partial.size() + piece.size() > kMaxObjectBytes) return ObjectTooLarge();
  if (is_last && partial.empty()) return on_frame(piece);
  partial += piece;
  return is_last ? on_frame(std::exchange(partial, {})) : absl::OkStatus();
}

// Takes `token`, and the white space after it, off the end of `json`.
bool ConsumeLastToken(std::string_view& json, std::string_view token) {
  json = json.substr(0, json.find_last_not_of(kJsonSpace) + 1);
  if (!json.ends_with(token)) return false;
  json.remove_suffix(token.size());
  return true;
}

bool EndsWithItemsKey(std::string_view json) {
  return ConsumeLastToken(json, ":") && ConsumeLastToken(json, "\"items\"") &&
         !json.ends_with('\\');
}

// The items of a list mostly begin with the same key, so the first probably ends before the next
// use of it. Empty if there is none.
std::string_view GuessFirstItem(std::string_view items) {
  constexpr std::size_t kOpeningBytes = 7;
  const std::string boundary = "}," + std::string(items.substr(0, kOpeningBytes));
  const void* const end = memmem(items.data(), items.size(), boundary.data(), boundary.size());
  return end == nullptr ? "" : items.substr(0, static_cast<const char*>(end) + 1 - items.data());
}

}  // namespace

absl::Status LineSplitter::Feed(std::string_view bytes, const FrameSink& on_line) {
  const FrameSink unless_blank = [&on_line](std::string_view line) {
    const bool is_blank = line.find_first_not_of(" \t\r\v\f") == std::string_view::npos;
    return is_blank ? absl::OkStatus() : on_line(line);
  };
  while (!bytes.empty()) {
    const std::size_t end = bytes.find('\n');
    const bool is_last = end != std::string_view::npos;
    absl::Status status = Gather(partial_, bytes.substr(0, end), is_last, unless_blank);
    if (!status.ok() || !is_last) return status;
    bytes.remove_prefix(end + 1);
  }
  return absl::OkStatus();
}

bool Nesting::Step(char c) {
  if (std::exchange(escaped_, !escaped_ && c == '\\')) return false;
  if (c == '"') in_string_ = !in_string_;
  if (!in_string_) depth_ += kDepthChange[static_cast<unsigned char>(c)];
  return !in_string_ && c != '"';
}

// Whole lists come through here, so quotes and brackets must cost no branch.
std::size_t Nesting::StepOutTo(std::int64_t floor, std::string_view bytes) {
  std::int64_t above = depth_ - floor;
  // Every bit is set outside a string, and none inside.
  std::int64_t outside = in_string_ ? 0 : -1;
  std::size_t at = escaped_ ? 1 : 0;
  for (; at < bytes.size() && above > 0; ++at) {
    const auto c = static_cast<unsigned char>(bytes[at]);
    if (c == '\\') [[unlikely]] {
      ++at;
      continue;
    }
    outside ^= -static_cast<std::int64_t>(c == '"');
    above += kDepthChange[c] & outside;
  }
  depth_ = floor + above;
  in_string_ = outside == 0;
  escaped_ = at > bytes.size();
  return std::min(at, bytes.size());
}

std::string_view ObjectInMember(std::string_view json, std::size_t position) {
  Nesting nesting;
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (!nesting.Step(json[at])) continue;
    if (json[at] == ',' && nesting.depth() == 1) --position;
    if (position == 0 && nesting.depth() == 2) {
      return json.substr(at, 1 + nesting.StepOutTo(1, json.substr(at + 1)));
    }
  }
  return {};
}

absl::Status ListSplitter::Feed(std::string_view bytes, const FrameSink& on_item) {
  absl::Status status;
  while (status.ok() && !bytes.empty()) {
    if (place_ == Place::kInEnvelope) {
      status = ReadEnvelope(bytes);
    } else if (place_ == Place::kInItem) {
      status = ReadItem(bytes, on_item);
    } else {
      status = ReadBetweenItems(bytes);
    }
  }
  return status;
}

absl::StatusOr<std::string_view> ListSplitter::Envelope() const {
  if (place_ != Place::kInEnvelope) return absl::DataLossError("the reply was cut short");
  return std::string_view(envelope_);
}

absl::Status ListSplitter::ReadEnvelope(std::string_view& bytes) {
  for (; place_ == Place::kInEnvelope && !bytes.empty(); bytes.remove_prefix(1)) {
    if (envelope_.size() >= kMaxObjectBytes) return ObjectTooLarge();
    const char c = bytes.front();
    if (nesting_.Step(c) && c == '[' && nesting_.depth() == kItemsDepth &&
        EndsWithItemsKey(envelope_)) {
      place_ = Place::kBeforeFirstItem;
    }
    envelope_ += c;
  }
  return absl::OkStatus();
}

absl::Status ListSplitter::ReadBetweenItems(std::string_view& bytes) {
  const char c = bytes.front();
  if (c == '{' && place_ != Place::kAfterItem) {
    place_ = Place::kInItem;
  } else if (c == ']' && place_ != Place::kBeforeItem) {
    place_ = Place::kInEnvelope;
  } else if (c == ',' && place_ == Place::kAfterItem) {
    place_ = Place::kBeforeItem;
    bytes.remove_prefix(1);
  } else if (kJsonSpace.find(c) != std::string_view::npos) {
    bytes.remove_prefix(1);
  } else {
    return absl::DataLossError("the reply's items are not a list of objects");
  }
  return absl::OkStatus();
}

absl::Status ListSplitter::ReadItem(std::string_view& bytes, const FrameSink& on_item) {
  const bool is_first = nesting_.depth() == kItemsDepth;
  if (is_first && guessing_) {
    const std::string_view guess = GuessFirstItem(bytes);
    if (!guess.empty() && Gather(partial_, guess, /*is_last=*/true, on_item).ok()) {
      bytes.remove_prefix(guess.size());
      place_ = Place::kAfterItem;
      return absl::OkStatus();
    }
  }
  std::size_t size = 0;
  if (is_first) nesting_.Step(bytes[size++]);
  size += nesting_.StepOutTo(kItemsDepth, bytes.substr(size));
  const bool is_last = nesting_.depth() == kItemsDepth;
  if (is_last) place_ = Place::kAfterItem;
  // The guess missed an item that was all there, and would miss those like it.
  if (is_first && is_last) guessing_ = false;
  const std::string_view piece = std::exchange(bytes, bytes.substr(size)).substr(0, size);
  return Gather(partial_, piece, is_last, on_item);
}

}  // namespace nsctl::kube
