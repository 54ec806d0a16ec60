// The errors that controllers have written down. They come before anything that is inferred.
#pragma once

#include <string>

#include "tools/client.h"

namespace nsctl::tools {

// What an object's status says has gone wrong; empty if nothing has. No convention holds, so this
// knows the common ones.
std::string ErrorInStatus(const Json& object);

// The namespace's controller reports that etcd refused a write for its size.
bool RecordsOversizedObject(const Json& ns);
// An object with a finalizer is deleted by a write that makes it larger. `object` must be whole.
bool IsTooLargeToMark(const Json& ns, const Json& object);

}  // namespace nsctl::tools
