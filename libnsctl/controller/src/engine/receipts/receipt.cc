#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "base/enumerators.h"
#include "nsctl/text.h"

namespace nsctl {
namespace {

std::string Roughly(Duration duration) {
  return text::FormatDuration(
      std::chrono::round<std::chrono::duration<std::int64_t, std::deci>>(duration));
}

}  // namespace

Duration Receipt::Total() const { return std::reduce(stages.spent.begin(), stages.spent.end()); }

std::string Describe(const Receipt& receipt) {
  std::vector<std::string> parts;
  for (const Stage stage : Enumerators<Stage>()) {
    std::string part = fmt::format("{} {}", NameOf(stage), Roughly(receipt.stages[stage]));
    std::ranges::replace(part, '_', ' ');
    if (!part.ends_with(" 0")) parts.push_back(std::move(part));
  }
  const bool has_gone = receipt.outcome != Outcome::kAbandoned;
  std::string text = fmt::format("{} {} ({})", has_gone ? "went in" : "was abandoned after",
                                 Roughly(receipt.Total()), fmt::join(parts, ", "));
  const auto& [type, name, finalizer] = receipt.holder;
  if (!name.empty()) {
    text += fmt::format("; {}{}/{} held it for {}",
                        finalizer.empty() ? "" : "finalizer " + finalizer + " on ", type, name,
                        Roughly(receipt.held_for));
  }
  for (const StepFailures& step : receipt.failed_steps) {
    text += fmt::format("; clean-up step {} failed {}: {}", step.finalizer,
                        step.count == 1 ? "once" : fmt::format("{} times", step.count),
                        step.last_error);
  }
  return text;
}

}  // namespace nsctl
