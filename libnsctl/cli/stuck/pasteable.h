// Suggested commands as a shell takes them, aimed at the cluster and the config that this run used.
#pragma once

#include <string>
#include <vector>

#include "../command.h"
#include "nsctl/inspection.h"

namespace nsctl::cli {

// Empty if `command` is.
std::string PasteableCommand(const SuggestedCommand& command, const Invocation& invocation);

// The same after `lead`, on as many continued lines as `width` takes.
std::vector<std::string> PasteableLines(const SuggestedCommand& command,
                                        const Invocation& invocation, const std::string& lead,
                                        std::size_t width);

// For --plan, which ties a printed command to just these objects.
std::string DigestOf(const std::vector<ObjectRef>& objects);
inline constexpr const char* kPlanHasChanged =
    "the objects are no longer those of --plan, so nothing was changed";

}  // namespace nsctl::cli
