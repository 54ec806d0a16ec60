#include "harness/witness.h"

#include <cmath>
#include <stdexcept>

#include "common/statistics.h"
#include "fmt/format.h"
#include "nsctl/names.h"

namespace nsctl::bench {

void Witness::BeginCounting() {
  const std::lock_guard lock(mutex_);
  requests_ = 0;
  stages_.clear();
}

void Witness::Check() const {
  const std::lock_guard lock(mutex_);
  if (!stopped_.ok()) throw std::runtime_error("nsctl stopped: " + std::string(stopped_.message()));
}

Result::Run Witness::Measure(Client& client, const Arena& arena) const {
  std::unique_lock lock(mutex_);
  Result::Run run = arena.Measure(requests_);
  if (!run.figures.contains("seconds")) return run;
  lock.unlock();
  const auto has_all = [&] {
    const std::lock_guard again(mutex_);
    return stages_.size() >= arena.gone();
  };
  for (int look = 0; look < 100 && !has_all(); ++look) client.Pause(std::chrono::milliseconds(50));
  lock.lock();
  if (stages_.empty()) return run;
  for (const Stage stage : {Stage::kHold, Stage::kPods, Stage::kFinalizers, Stage::kDeleting,
                            Stage::kWaitingForStock}) {
    double total = 0;
    for (const auto& [name, stages] : stages_) total += Seconds(stages[stage]);
    run.figures[fmt::format("{}_seconds", NameOf(stage))] =
        std::round(total / static_cast<double>(stages_.size()) * 1e3) / 1e3;
  }
  return run;
}

std::string Witness::WhyLeftToStock() const {
  const std::lock_guard lock(mutex_);
  if (!left_to_stock_.empty()) return "its namespaces were " + left_to_stock_;
  if (!finalized_.empty()) return "";
  // They went before nsctl could say whether it would have finalized them.
  return "the stock controller finalized all its namespaces. They are left to it unless the "
         "cluster is fenced (`nsctl fence --apply`) or nsctl has --guard-reused-names=false";
}

std::set<std::string> Witness::Finalized() const {
  const std::lock_guard lock(mutex_);
  return finalized_;
}

void Witness::OnReceipt(const Receipt& receipt) {
  const std::lock_guard lock(mutex_);
  stages_[receipt.ns.name] = receipt.stages;
}

void Witness::OnBlocked(const Blocked& event) {
  const std::lock_guard lock(mutex_);
  if (event.reason == BlockReason::kLeftToStock) left_to_stock_ = event.message;
}

void Witness::OnFinished(const Finished& event) {
  if (event.outcome != Outcome::kFinalized) return;
  const std::lock_guard lock(mutex_);
  finalized_.insert(event.ns.name);
  // It has grounds now, as after its one wait for a stock controller that does not exist.
  left_to_stock_.clear();
}

void Witness::OnRequestFinished(const RequestFinished& /*event*/) {
  const std::lock_guard lock(mutex_);
  ++requests_;
}

void Witness::OnStopped(const absl::Status& status) {
  const std::lock_guard lock(mutex_);
  stopped_ = status;
}

}  // namespace nsctl::bench
