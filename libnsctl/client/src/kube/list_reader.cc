#include "kube/list_reader.h"

namespace nsctl::kube {

absl::Status ListReader::Feed(std::string_view bytes) {
  return splitter_.Feed(bytes, [this](std::string_view item) {
    const absl::StatusOr<ObjectMeta> meta = reader_.Object(item);
    if (meta.ok()) on_item_(*meta, item);
    return meta.status();
  });
}

absl::StatusOr<PageInfo> ListReader::Finish() {
  const absl::StatusOr<std::string_view> envelope = splitter_.Envelope();
  return envelope.ok() ? reader_.Envelope(*envelope) : envelope.status();
}

void ItemCounter::Feed(std::string_view bytes) {
  if (!status_.ok()) return;
  status_ = splitter_.Feed(bytes, [this](std::string_view) {
    ++count_;
    return absl::OkStatus();
  });
}

}  // namespace nsctl::kube
