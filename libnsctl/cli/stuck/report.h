// What explain, delete, unstick and orphans print alike.
#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <string>
#include <vector>

#include "../command.h"
#include "nsctl/explain.h"
#include "nsctl/inspection.h"

namespace nsctl::cli {

InspectOptions InspectOptionsOf(const Invocation& invocation);

// A bad argument is a usage error, and anything else a failure.
ExitCode FailOn(const absl::Status& status);

// One line for a shell, aimed at the cluster that this run used.
std::string PasteableCommand(const SuggestedCommand& command, const Invocation& invocation);

// "shop: pods/web", or "namespace shop".
std::string Label(const ObjectRef& object);
boost::json::object ToJson(const ObjectRef& object);

void PrintUnreadable(const std::vector<Unreadable>& unreadable);
boost::json::array ToJson(const std::vector<Unreadable>& unreadable);

// `done` is what a finished change is called: "deleted".
void PrintChanges(const std::vector<Change>& changes, const std::string& done);
boost::json::array ToJson(const std::vector<Change>& changes);
// A failure if any failed; findings if any is pending, or if the view was `partial`.
ExitCode ExitCodeFor(const std::vector<Change>& changes, bool partial);

void PrintExplanations(const std::vector<Explanation>& explanations, const Invocation& invocation);
boost::json::array ToJson(const std::vector<Explanation>& explanations,
                          const Invocation& invocation);

}  // namespace nsctl::cli
