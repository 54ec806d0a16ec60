#include "api/explain_queue.h"

#include <algorithm>

namespace nsctl::api {

Handle ExplainQueue::Ask(std::string name, Answer answer) {
  const std::uint64_t serial = next_serial_++;
  waiting_[serial] = {std::move(name), std::move(answer)};
  StartSoon();
  return Handle([this, serial] {
    waiting_.erase(serial);
    if (asked_.erase(serial) == 0 || !asked_.empty()) return;
    running_.reset();
    StartSoon();
  });
}

void ExplainQueue::StartSoon() {
  if (!running_) start_ = client_.clock().Schedule(Duration::zero(), [this] { Start(); });
}

void ExplainQueue::Start() {
  // An empty query would mean every namespace.
  if (waiting_.empty()) return;
  asked_ = std::exchange(waiting_, {});
  query_.names.clear();
  for (const auto& [serial, question] : asked_) query_.names.push_back(question.name);
  running_.emplace(client_.clock(), tools::Explain(client_, query_, no_failed_sweeps_),
                   [this](const Result& result) { Finish(result); });
}

void ExplainQueue::Finish(const Result& result) {
  running_.reset();
  for (const auto& [serial, question] : std::exchange(asked_, {})) {
    if (result.ok()) {
      question.answer(*std::ranges::lower_bound(*result, question.name, {}, &Explanation::name));
    } else {
      question.answer(result.status());
    }
  }
  StartSoon();
}

}  // namespace nsctl::api
