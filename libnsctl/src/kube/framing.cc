#include "kube/framing.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"

namespace nsctl::kube {
namespace {

absl::Status ObjectTooLarge() {
  return absl::DataLossError("the reply holds an object larger than 16 MiB");
}

bool EndsWithItemsKey(absl::string_view json) {
  json = absl::StripTrailingAsciiWhitespace(json);
  if (!absl::ConsumeSuffix(&json, ":")) return false;
  json = absl::StripTrailingAsciiWhitespace(json);
  return absl::ConsumeSuffix(&json, "\"items\"") && !absl::EndsWith(json, "\\");
}

}  // namespace

bool ListSplitter::Track(char c) {
  if (in_string_) {
    in_string_ = escaped_ || c != '"';
    escaped_ = !escaped_ && c == '\\';
    return false;
  }
  if (c == '"') in_string_ = true;
  if (c == '{' || c == '[') ++depth_;
  if (c == '}' || c == ']') --depth_;
  return true;
}

absl::Status ListSplitter::BetweenItems(char c) {
  if (absl::ascii_isspace(c)) return absl::OkStatus();
  if (c == '{' && place_ != Place::kAfterItem) {
    place_ = Place::kInItem;
    item_ = c;
  } else if (c == ',' && place_ == Place::kAfterItem) {
    place_ = Place::kBeforeItem;
  } else if (c == ']' && place_ != Place::kBeforeItem) {
    place_ = Place::kEnvelope;
    envelope_ += c;
  } else {
    return absl::DataLossError("the reply's items are not a list of objects");
  }
  Track(c);
  return absl::OkStatus();
}

absl::Status ListSplitter::Feed(std::string_view bytes, const FrameSink& on_item) {
  constexpr std::ptrdiff_t kItemsDepth = 2;
  for (std::size_t at = 0; at < bytes.size();) {
    if (place_ == Place::kInItem) {
      const std::size_t start = at;
      while (at < bytes.size() && depth_ > kItemsDepth) Track(bytes[at++]);
      if (item_.size() + (at - start) > kMaxObjectBytes) return ObjectTooLarge();
      item_.append(bytes, start, at - start);
      if (depth_ > kItemsDepth) break;
      place_ = Place::kAfterItem;
      if (auto status = on_item(item_); !status.ok()) return status;
    } else if (place_ == Place::kEnvelope) {
      const char c = bytes[at++];
      if (Track(c) && c == '[' && depth_ == kItemsDepth && EndsWithItemsKey(envelope_)) {
        place_ = Place::kBeforeFirstItem;
      }
      if (envelope_.size() == kMaxObjectBytes) return ObjectTooLarge();
      envelope_ += c;
    } else if (auto status = BetweenItems(bytes[at++]); !status.ok()) {
      return status;
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> ListSplitter::Envelope() const {
  if (depth_ != 0 || in_string_) return absl::DataLossError("the reply was cut short");
  return std::string_view(envelope_);
}

absl::Status LineSplitter::Feed(std::string_view bytes, const FrameSink& on_line) {
  while (!bytes.empty()) {
    const std::size_t end = bytes.find('\n');
    const std::string_view piece = bytes.substr(0, end);
    if (partial_.size() + piece.size() > kMaxObjectBytes) return ObjectTooLarge();
    partial_ += piece;
    if (end == std::string_view::npos) break;
    bytes.remove_prefix(end + 1);
    if (!absl::StripAsciiWhitespace(partial_).empty()) {
      if (auto status = on_line(partial_); !status.ok()) return status;
    }
    partial_.clear();
  }
  return absl::OkStatus();
}

}  // namespace nsctl::kube
