// Runs one read at the cluster at a time, for all the namespaces that wait: its cost hardly grows
// with their number.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "deletion/common.h"

namespace nsctl::deletion {

// Must outlive its Handles.
template <typename Result>
class BatchedRead {
 public:
  using Read = std::function<Task<Result>(const std::vector<std::string>& names)>;
  using Answer = std::function<void(std::shared_ptr<const Result>)>;

  BatchedRead(Clock& clock, Read read) : clock_(clock), read_(std::move(read)) {}

  // The answer comes later, from reads that begin after this call. It must not drop a Handle of
  // this object.
  Handle Ask(std::string name, Answer answer) {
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

 private:
  struct Question {
    std::string name;
    Answer answer;
  };

  void StartSoon() {
    if (!running_) start_ = clock_.Schedule(Duration::zero(), [this] { Start(); });
  }

  void Start() {
    if (waiting_.empty()) return;
    asked_ = std::exchange(waiting_, {});
    names_.clear();
    for (const auto& [serial, question] : asked_) names_.push_back(question.name);
    running_.emplace(clock_, read_(names_), [this](Result result) {
      Finish(std::make_shared<const Result>(std::move(result)));
    });
  }

  void Finish(const std::shared_ptr<const Result>& result) {
    running_.reset();
    for (const auto& [serial, question] : std::exchange(asked_, {})) question.answer(result);
    StartSoon();
  }

  Clock& clock_;
  const Read read_;
  std::uint64_t next_serial_ = 0;
  // Both by serial number.
  std::map<std::uint64_t, Question> waiting_;
  std::map<std::uint64_t, Question> asked_;
  std::vector<std::string> names_;
  std::optional<RunningTask<Result>> running_;
  Handle start_;
};

}  // namespace nsctl::deletion
