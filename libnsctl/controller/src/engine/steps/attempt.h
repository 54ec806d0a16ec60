// One call of a clean-up step's function, whose answer may come from any thread, or never.
#pragma once

#include "base/callback.h"
#include "nsctl/clean_up_step.h"

namespace nsctl::controller {

// `done` runs later, on the strand, and no later than the step's timeout.
Handle AttemptStep(Clock& clock, const CleanUpStep& step, const NamespaceRef& ns,
                   Done<absl::Status> done);

}  // namespace nsctl::controller
