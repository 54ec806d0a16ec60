#include "kube/list_reader.h"

#include <algorithm>
#include <array>
#include <boost/json/parse.hpp>
#include <boost/json/stream_parser.hpp>

#include "kube/framing.h"
#include "kube/json_repair.h"
#include "kube/reader_fields.h"

namespace nsctl::kube {
namespace {

absl::Status BadItems() {
  return absl::DataLossError("the reply's items are not a list of objects");
}

// Parses the objects of a batch one after another, in the same memory.
class ItemParser {
 public:
  struct Item {
    ObjectMeta meta;
    // Zero if it has not all arrived.
    std::size_t size = 0;
  };

  absl::StatusOr<Item> ReadFirst(std::string_view text) {
    boost::system::error_code error;
    std::size_t size = Parse(text, error);
    if (error) {
      const RepairedJson repaired = RepairJson(text);
      Parse(repaired.json, error);
      size = repaired.original_size;
    }
    if (error) return BadItems();
    if (!parser_.done()) return Item();
    absl::StatusOr<ObjectMeta> meta = NamedMetaOf(parser_.release());
    if (!meta.ok()) return meta.status();
    return Item{*std::move(meta), size};
  }

 private:
  std::size_t Parse(std::string_view text, boost::system::error_code& error) {
    parser_.reset(&arena_);
    arena_.release();
    return parser_.write_some(text, error);
  }

  std::array<unsigned char, 16 << 10> memory_;
  boost::json::monotonic_resource arena_{memory_.data(), memory_.size()};
  boost::json::stream_parser parser_{{}, {.max_depth = kMaxJsonDepth}};
};

}  // namespace

absl::Status ListReader::Feed(std::string_view bytes) {
  pending_ += bytes;
  return pending_.size() < read_at_size_ ? absl::OkStatus() : ReadPending();
}

absl::StatusOr<PageInfo> ListReader::Finish() {
  if (absl::Status status = ReadPending(); !status.ok()) return status;
  if (place_ != Place::kBeforeItems && place_ != Place::kAfterItems) {
    return absl::DataLossError("the reply was cut short");
  }
  // Not ParseJson: a repair could turn items of the wrong type into none.
  boost::system::error_code error;
  return PageInfoOf(boost::json::parse(head_ + pending_, error));
}

absl::Status ListReader::ReadPending() {
  std::string_view rest = pending_;
  if (place_ == Place::kBeforeItems) FindItems(rest);
  if (place_ != Place::kBeforeItems) {
    if (absl::Status status = ReadItems(rest); !status.ok()) return status;
  }
  if (rest.size() > kMaxObjectBytes) return ObjectTooLarge();
  pending_.erase(0, pending_.size() - rest.size());
  read_at_size_ = std::clamp(2 * pending_.size(), kBatchBytes, kMaxObjectBytes + 1);
  return absl::OkStatus();
}

// A bracket opens the items if closing it there makes a document that has some. Items that are not
// found in the first batch stay in the envelope, where they are an error.
void ListReader::FindItems(std::string_view& rest) {
  for (std::size_t at = rest.find('['); at < kBatchBytes; at = rest.find('[', at + 1)) {
    const std::string head(rest.substr(0, at + 1));
    boost::system::error_code error;
    if (!Field(boost::json::parse(head + "]}", error), "items").is_array()) continue;
    head_ = head;
    rest.remove_prefix(head.size());
    place_ = Place::kAtFirstItem;
    return;
  }
}

absl::Status ListReader::ReadItems(std::string_view& rest) {
  ItemParser parser;
  while (place_ != Place::kAfterItems) {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
    if (rest.empty()) break;
    if (rest.front() == ']' && place_ != Place::kAtItem) {
      place_ = Place::kAfterItems;
    } else if (rest.front() == ',' && place_ == Place::kAfterItem) {
      rest.remove_prefix(1);
      place_ = Place::kAtItem;
    } else if (rest.front() == '{' && place_ != Place::kAfterItem) {
      const absl::StatusOr<ItemParser::Item> item = parser.ReadFirst(rest);
      if (!item.ok() || item->size == 0) return item.status();
      if (item->size > kMaxObjectBytes) return ObjectTooLarge();
      on_item_(item->meta, rest.substr(0, item->size));
      rest.remove_prefix(item->size);
      place_ = Place::kAfterItem;
    } else {
      return BadItems();
    }
  }
  return absl::OkStatus();
}

}  // namespace nsctl::kube
