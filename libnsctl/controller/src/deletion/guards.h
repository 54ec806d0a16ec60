// Keeps protected namespaces out of every deletion.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "deletion/namespace_reads.h"

namespace nsctl::deletion {

// What may not be deleted or drained, on any path.
class Guards {
 public:
  // Both must be valid. `chosen_by` is the selector that a plan was made with, if any.
  explicit Guards(const ControllerConfig& config, const std::string& chosen_by = "");

  bool go_by_labels() const { return !selector_.empty() || has_choice_; }
  // The namespaces that the user protected by their whole names.
  const std::vector<std::string>& exact_names() const { return exact_names_; }

  // "is protected", and so on; empty if it may go. A null `object` has only its name looked at.
  std::string WhyProtected(const std::string& name, const Json& object) const;
  // That, or that it would no longer be chosen.
  std::string WhySpared(const std::string& name, const Json& object) const;
  // InvalidArgument for a bad name, and FailedPrecondition if it is protected.
  absl::Status Check(const std::string& name, const Json& object) const;
  static absl::Status Refusal(const std::string& name, const std::string& why);

 private:
  std::vector<std::string> patterns_;
  std::vector<std::string> exact_names_;
  std::string selector_;
  kube::LabelSelector allowed_;
  bool only_observes_ = false;
  bool has_choice_ = false;
  kube::LabelSelector chosen_;
};

struct ProtectedDependents {
  // By namespace: "would take namespace prod with it, which is protected".
  std::map<std::string, std::string> of;
  // If not, only those that are protected by their whole names could be found.
  bool may_list_namespaces = true;
};

// The protected namespaces that the garbage collector would take along with these. It takes one
// list, unless a protected one has an owner.
Task<absl::StatusOr<ProtectedDependents>> FindProtectedDependents(
    TaskClient& client, const std::vector<std::string>& names, const Guards& guards);

}  // namespace nsctl::deletion
