// Plain values that name objects in a cluster, and say what became of them.
#pragma once

#include <string>
#include <vector>

namespace nsctl {

struct ObjectRef {
  // As kubectl takes it: "pods", "widgets.example.com".
  std::string type;
  std::string ns;
  std::string name;
  std::string uid;
};

// A type, or a whole API version, that could not be read and so may have objects.
struct Unreadable {
  // "secrets", or "example.com/v1".
  std::string type;
  std::string cause;
  // The cluster answered 403, so trying again will not help.
  bool forbidden = false;
};

// What became of one object or namespace that was to be changed.
struct Change {
  enum class Result {
    kDone,
    // It was deleted, but is still there: a finalizer or a grace period keeps it.
    kPending,
    // It was left alone, as it had gone or no longer qualified.
    kSkipped,
    kFailed,
  };

  ObjectRef object;
  Result result = Result::kFailed;
  // Why, unless it is done.
  std::string detail;
};

// A program and its arguments, for a person to run. It names no kubeconfig, and cannot change
// a later namespace of the same name. Empty where no command would help.
using SuggestedCommand = std::vector<std::string>;

}  // namespace nsctl
