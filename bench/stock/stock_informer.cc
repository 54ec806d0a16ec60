#include "stock/stock_informer.h"

#include <utility>

namespace nsctl::bench {

StockInformer::StockInformer(const Connection& connection,
                             std::function<void(const std::string&)> on_terminating)
    : clock_(connection.clock),
      on_terminating_(std::move(on_terminating)),
      watch_(
          connection, [this](const NamespaceEvent& event) { Record(event); },
          NamespaceWatch::OnFault::kStartOver) {
  ResyncLater();
}

void StockInformer::Record(const NamespaceEvent& event) {
  if (event.gone) {
    is_terminating_.erase(event.name);
    return;
  }
  is_terminating_[event.name] = event.terminating;
  if (event.terminating) on_terminating_(event.name);
}

void StockInformer::ResyncLater() {
  next_resync_ = clock_->Schedule(std::chrono::minutes(5), [this] {
    for (const auto& [name, terminating] : is_terminating_) {
      if (terminating) on_terminating_(name);
    }
    ResyncLater();
  });
}

}  // namespace nsctl::bench
