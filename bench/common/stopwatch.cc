#include "common/stopwatch.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "common/statistics.h"
#include "fmt/format.h"

namespace nsctl::bench {

Stopwatch::Stopwatch(EventLoop& loop, std::function<void(const boost::json::value&)> on_deleted)
    : loop_(loop),
      on_deleted_(std::move(on_deleted)),
      operations_(loop.connection()),
      watch_(loop.connection(), [this](const NamespaceEvent& event) {
        watching_ = true;
        const auto found = deleted_at_.find(event.name);
        if (!event.gone || found == deleted_at_.end()) return;
        last_gone_at_ = operations_.Now();
        lifetimes_.push_back(Seconds(last_gone_at_ - found->second));
        gone_after_.push_back(Seconds(last_gone_at_ - first_deleted_at_));
        deleted_at_.erase(found);
      }) {
  loop_.RunUntil([this] { return watching_; });
}

void Stopwatch::Delete(const std::vector<std::string>& names, double per_second) {
  constexpr int kParallelDeletes = 16;
  int in_flight = 0;
  TimePoint next = operations_.Now();
  for (const std::string& name : names) {
    if (per_second > 0) RunUntil(std::exchange(next, next + FromSeconds(1 / per_second)));
    loop_.RunUntil([&] { return in_flight < kParallelDeletes; });
    ++in_flight;
    first_deleted_at_ = std::min(first_deleted_at_, operations_.Now());
    deleted_at_[name] = operations_.Now();
    operations_.SendUntilAdmitted(
        JsonRequest(Method::kDelete, "/api/v1/namespaces/" + name), [&](const Reply& reply) {
          if (!reply.ok())
            throw std::runtime_error(fmt::format("cannot delete {}: {}", name, ErrorText(reply)));
          --in_flight;
          on_deleted_(reply.Json());
        });
  }
  loop_.RunUntil([&] { return in_flight == 0; });
}

void Stopwatch::RunUntil(TimePoint time) {
  bool reached = false;
  operations_.After(std::max(Duration::zero(), time - operations_.Now()), [&] { reached = true; });
  loop_.RunUntil([&] { return reached; });
}

bool Stopwatch::AwaitGone(Duration longest_silence, const std::function<void()>& check) {
  const TimePoint start = operations_.Now();
  while (!deleted_at_.empty()) {
    check();
    if (operations_.Now() - std::max(start, last_gone_at_) > longest_silence) return false;
    RunUntil(operations_.Now() + std::chrono::milliseconds(20));
  }
  return true;
}

TimePoint Stopwatch::AwaitAllGone(const std::function<bool()>& alive) {
  const auto check = [&] {
    if (!alive()) throw std::runtime_error("the controller exited");
  };
  if (!AwaitGone(std::chrono::minutes(5), check)) {
    throw std::runtime_error(fmt::format("{} namespaces never went, among them {}",
                                         deleted_at_.size(), deleted_at_.begin()->first));
  }
  return last_gone_at_;
}

}  // namespace nsctl::bench
