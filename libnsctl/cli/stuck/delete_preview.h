// `nsctl delete --dry-run`, and the warning of finalizers that `delete` shares with it.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "../command.h"
#include "nsctl/delete.h"
#include "session.h"

namespace nsctl::cli {

ExitCode PrintPreview(const Session& session, DeletionPlan plan, const DeleteOptions& options,
                      const Invocation& invocation);

// Takes numbers of objects by finalizer, which must not be empty.
std::string FinalizerWarning(const std::map<std::string, std::int64_t>& finalizers);

// For one of DeletionPreview::failing.
std::string DescribeFailing(const Change& change);

}  // namespace nsctl::cli
