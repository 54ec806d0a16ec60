// Runs one Explain at a time, for all that wait: its cost hardly grows with their number.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/explain/explain.h"

namespace nsctl::api {

// Must outlive its Handles.
class ExplainQueue {
 public:
  using Answer = std::function<void(absl::StatusOr<Explanation>)>;

  explicit ExplainQueue(tools::Client& client) : client_(client) {}

  // The answer comes later, from reads that begin after this call. It must not drop a Handle of
  // the queue.
  Handle Ask(std::string name, Answer answer);

 private:
  struct Question {
    std::string name;
    Answer answer;
  };
  using Result = absl::StatusOr<std::vector<Explanation>>;

  void StartSoon();
  void Start();
  void Finish(const Result& result);

  tools::Client& client_;
  std::uint64_t next_serial_ = 0;
  // Both by serial number.
  std::map<std::uint64_t, Question> waiting_;
  std::map<std::uint64_t, Question> asked_;
  NamespaceQuery query_;
  const tools::FailedSweeps no_failed_sweeps_;
  std::optional<tools::RunningTask<Result>> running_;
  Handle start_;
};

}  // namespace nsctl::api
