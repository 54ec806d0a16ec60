#include "receipt_json.h"

#include <fmt/format.h>

#include "nsctl/names.h"

namespace nsctl::cli {

double InSeconds(Duration duration) {
  return std::chrono::duration<double>(std::chrono::round<std::chrono::milliseconds>(duration))
      .count();
}

boost::json::object ToJson(const Receipt& receipt) {
  boost::json::object fields{{"namespace", receipt.ns.name},
                             {"uid", receipt.ns.uid},
                             {"outcome", NameOf(receipt.outcome)},
                             {"seconds", InSeconds(receipt.Total())}};
  for (std::size_t index = 0; index < receipt.stages.spent.size(); ++index) {
    const auto stage = static_cast<Stage>(index);
    fields[fmt::format("{}_seconds", NameOf(stage))] = InSeconds(receipt.stages[stage]);
  }
  if (receipt.holder.name.empty()) return fields;
  fields["held_by"] = receipt.holder.type + "/" + receipt.holder.name;
  fields["finalizer"] = receipt.holder.finalizer;
  fields["held_seconds"] = InSeconds(receipt.held_for);
  return fields;
}

}  // namespace nsctl::cli
