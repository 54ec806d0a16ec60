// Kubernetes' label selectors, evaluated as the apiserver evaluates them.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace nsctl::kube {

using Labels = std::map<std::string, std::string, std::less<>>;

// One that is default-constructed, or parsed from empty text, matches everything.
class LabelSelector {
 public:
  // Takes "env in (preview, ci),!keep,tier!=db,replicas>2". Fails with InvalidArgument.
  static absl::StatusOr<LabelSelector> Parse(std::string_view text);

  bool Matches(const Labels& labels) const;

  // InvalidArgument if a label is compared with an empty value; with `only_negated`, by != or
  // notin.
  absl::Status RefuseEmptyValues(bool only_negated) const;

 private:
  class Parser;
  enum class Operator { kExists, kDoesNotExist, kIn, kNotIn, kGreaterThan, kLessThan };
  struct Requirement {
    std::string key;
    Operator op = Operator::kExists;
    // For > and <, one integer.
    std::vector<std::string> values;

    bool Matches(const Labels& labels) const;
  };

  std::vector<Requirement> requirements_;
};

}  // namespace nsctl::kube
