// Reads one type for many namespaces. Every answer comes from a consistent list
// that began after the survey did, and an empty one from a list that was read
// to its end (safety rule 1).
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "controller/planner.h"
#include "controller/tally.h"

namespace nsctl::core {

struct SurveyOrder {
  TypeRef type;
  // Sorted, distinct and not empty.
  std::shared_ptr<const std::vector<std::string>> namespaces;
  // If not, a namespace that is asked on its own is read up to its first object.
  bool count_all = false;
  Lane lane = Lane::kRead;
  // Most namespaces asked at once.
  int width = 1;
};

// Takes a namespace's index. It must not cancel the survey.
using SurveyAnswer = std::function<void(std::size_t, absl::StatusOr<Tally>)>;

// Takes what the survey cost, in requests, at the planner's exchange rate.
using SurveyDone = std::function<void(std::int64_t)>;

// Answers once for each namespace, and then calls `done`.
Handle RunSurvey(Context& context, Planner& planner, SurveyOrder order, SurveyAnswer answer,
                 SurveyDone done);

}  // namespace nsctl::core
