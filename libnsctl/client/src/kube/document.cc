#include "kube/document.h"

#include "kube/json_repair.h"

namespace nsctl::kube {
namespace {

// A parser keeps about 14 bytes for each byte of the largest text that it has read.
constexpr std::size_t kMostForSharedParser = std::size_t{256} << 10;

simdjson::dom::parser& SharedParser() {
  thread_local simdjson::dom::parser parser;
  return parser;
}

}  // namespace

Document::Document(std::string_view text, Oddities oddities) : root_(simdjson::EMPTY) {
  if (text.empty()) return;
  simdjson::dom::parser& parser =
      text.size() > kMostForSharedParser ? own_parser_.emplace() : SharedParser();
  root_ = parser.parse(text.data(), text.size());
  if (root_.error() == simdjson::SUCCESS || oddities == Oddities::kRefuse) return;
  const std::string repaired = RepairJson(text, ManagedFields::kKeep);
  root_ = parser.parse(repaired.data(), repaired.size());
}

}  // namespace nsctl::kube
