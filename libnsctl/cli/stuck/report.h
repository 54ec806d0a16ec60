// What check, explain, delete, unstick and orphans share.
#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <string>
#include <vector>

#include "../command.h"
#include "nsctl/inspection.h"
#include "session.h"

namespace nsctl::cli {

// A line on standard error, unless --log-level is above info.
void Inform(const Invocation& invocation, const std::string& note);

// "ns", "namespace" or "namespaces".
bool IsNamespaceTypeName(std::string_view word);
// Turns "namespace/shop", as kubectl prints it, into "shop".
std::vector<std::string> WithoutTypePrefix(std::vector<std::string> operands);

// "1 pod", "2 pods".
std::string Counted(std::int64_t count, std::string_view noun);

// "a, b and 3 more".
std::string FirstFew(const std::vector<std::string>& names, std::size_t most);

// "shop: pods/web", or "namespace shop".
std::string Label(const ObjectRef& object);
boost::json::object ToJson(const ObjectRef& object);
boost::json::array ToJson(const std::vector<ObjectRef>& objects);

// Those that the user may not list share one line.
void PrintUnreadable(const std::vector<Unreadable>& unreadable);
boost::json::array ToJson(const std::vector<Unreadable>& unreadable);

// `done` is what a finished change is called: "deleted".
void PrintChanges(const std::vector<Change>& changes, const std::string& done);
boost::json::array ToJson(const std::vector<Change>& changes);
// A failure if any failed; findings if any is pending, or if the view was `partial`.
ExitCode ExitCodeFor(const std::vector<Change>& changes, bool partial);

// For -o name. Of changes it names those that are done, and reports the rest on standard error.
void PrintNames(const std::vector<ObjectRef>& objects);
void PrintNames(const std::vector<Change>& changes, bool pending_is_done = false);

}  // namespace nsctl::cli
