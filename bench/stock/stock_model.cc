#include "stock/stock_model.h"

#include <algorithm>
#include <utility>

namespace nsctl::bench {

StockModel::StockModel(const Connection& connection, const StockConfig& config, Observer* observer)
    : config_(config),
      observer_(observer),
      client_(connection, config),
      watch_(
          connection, [this](const NamespaceEvent& event) { OnEvent(event); },
          Watch::OnFault::kStartOver) {
  ResyncLater();
}

void StockModel::OnEvent(const NamespaceEvent& event) {
  if (event.gone) {
    is_terminating_.erase(event.name);
    return;
  }
  is_terminating_[event.name] = event.terminating;
  if (event.terminating) AddAfter(event.name, config_.hold);
}

void StockModel::ResyncLater() {
  client_.operations().After(std::chrono::minutes(5), [this] {
    for (const auto& [name, terminating] : is_terminating_) {
      if (terminating) AddAfter(name, config_.hold);
    }
    ResyncLater();
  });
}

void StockModel::AddAfter(const std::string& name, Duration delay) {
  const TimePoint due_at = client_.operations().Now() + delay;
  std::optional<TimePoint>& earliest = entries_[name].due_at;
  if (earliest && *earliest <= due_at) return;
  earliest = due_at;
  client_.operations().After(delay, [this, name, due_at] {
    const auto found = entries_.find(name);
    if (found == entries_.end() || found->second.due_at != due_at) return;
    Entry& entry = found->second;
    entry.due_at.reset();
    if (!std::exchange(entry.wanted, true) && !entry.running) queue_.push_back(name);
    StartPasses();
  });
}

void StockModel::StartPasses() {
  for (; running_ < config_.workers && !queue_.empty(); queue_.pop_front()) {
    const std::string& name = queue_.front();
    Entry& entry = entries_.at(name);
    entry.wanted = false;
    if (!is_terminating_.contains(name)) {
      Forget(name);
      continue;
    }
    entry.running = true;
    ++entry.passes;
    ++running_;
    if (observer_ != nullptr)
      observer_->OnPassStarted({.ns = {.name = name}, .pass = entry.passes});
    RunStockPass(client_, config_, name,
                 [this, name](StockPassResult result) { FinishPass(name, result); });
  }
}

void StockModel::FinishPass(const std::string& name, StockPassResult result) {
  --running_;
  Entry& entry = entries_.at(name);
  entry.running = false;
  if (entry.wanted) queue_.push_back(name);
  const auto backoff = [&](Duration base) {
    constexpr int kMostDoublings = 20;
    return std::min(config_.backoff_max, base * (1 << std::min(entry.retries++, kMostDoublings)));
  };
  if (result.failed) {
    AddAfter(name, backoff(std::chrono::milliseconds(5)));
  } else if (result.estimate > Duration::zero()) {
    const Duration interval = result.estimate / 2 + std::chrono::seconds(1);
    AddAfter(name, config_.back_off_when_content_remains ? backoff(interval) : interval);
  } else {
    Forget(name);
  }
  StartPasses();
}

// Success resets the backoff. An addition that is still to come stands.
void StockModel::Forget(const std::string& name) {
  Entry& entry = entries_.at(name);
  entry.passes = 0;
  entry.retries = 0;
  if (!entry.due_at && !entry.wanted) entries_.erase(name);
}

}  // namespace nsctl::bench
