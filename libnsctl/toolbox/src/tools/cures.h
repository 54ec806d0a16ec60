// Commands for a person to run. Each changes only the version of the object that was read, since
// the software may have been installed again by the time that it is pasted.
#pragma once

#include <functional>
#include <string>

#include "tools/common.h"

namespace nsctl::tools {

// "kubectl <words> <operand>", with an operand that cannot pass for a flag.
SuggestedCommand Kubectl(SuggestedCommand words, const std::string& operand);

// These take an object of a cluster-wide type.
SuggestedCommand CommandToDelete(const kube::ResourceType& type, const Json& object);
SuggestedCommand CommandToMerge(const kube::ResourceType& type, const Json& object,
                                const Json& spec);
// Removes the entries of the list at `pointer` that are `dead`, or the object if all are.
SuggestedCommand CommandToPrune(const kube::ResourceType& type, const Json& object,
                                const std::string& pointer,
                                const std::function<bool(const Json&)>& dead);

}  // namespace nsctl::tools
