#include "kube/framing.h"

#include "absl/strings/ascii.h"

namespace nsctl::kube {

absl::Status ObjectTooLarge() {
  return absl::DataLossError("the reply holds an object larger than 16 MiB");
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
