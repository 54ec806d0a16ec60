// The library's asynchronous calls on the fake apiserver, in virtual time.
#pragma once

#include <vector>

#include "core/scenario.h"

namespace nsctl {

// Keeps all that a call's `done` is given.
template <typename Result>
struct Answers : std::vector<absl::StatusOr<Result>> {
  auto Sink() {
    return [this](absl::StatusOr<Result> answer) { this->push_back(std::move(answer)); };
  }
};

class Calls : public Scenario {
 protected:
  using Scenario::Scenario;

  // The audit takes the controller for one that never deletes a Namespace itself.
  void TearDown() override {
    controller_.reset();
    clock_->RunFor(1min);
    for (const fake::Violation& violation : server_.violations()) {
      EXPECT_THAT(
          violation.message,
          testing::ContainsRegex("outside any namespace: delete /api/v1/namespaces/[^/]+$"));
    }
  }

  template <typename Result>
  absl::StatusOr<Result> Await(const Answers<Result>& answers, Duration limit = 1h) {
    if (clock_->RunUntil([&] { return !answers.empty(); }, limit)) return answers.front();
    return absl::DataLossError("no answer came");
  }
};

}  // namespace nsctl
