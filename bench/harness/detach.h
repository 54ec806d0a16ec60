// Turns what a chart renders, or a cluster holds, into what can be created in any namespace.
#pragma once

#include <string>
#include <vector>

#include "harness/manifests.h"

namespace nsctl::bench {

// Leaves out what a namespace would not keep, and what its controllers will make again. Adds a note
// for each cause.
void DropWhatIsNotCreated(std::vector<Manifest>& manifests, std::vector<std::string>& notes);

// Adds a note for each way in which detached copies will act unlike the originals.
void NoteWhatCopiesLose(const std::vector<Manifest>& manifests, std::vector<std::string>& notes);

// Erases what a cluster gave the object, or only one object in a cluster can have. Returns the
// finalizers that it had of third parties.
std::vector<std::string> Detach(Manifest& manifest);

}  // namespace nsctl::bench
