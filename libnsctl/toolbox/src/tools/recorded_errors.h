// The errors that controllers have written down. They come before anything that is inferred.
#pragma once

#include <string>

#include "tools/common.h"

namespace nsctl::tools {

// What an object's status says has gone wrong; empty if nothing has. There is no one convention, so
// this knows the common ones.
std::string ErrorInStatus(const Json& object);

// The next two ask the cache, and so belong in a report for ObjectCache::Settle.

// The message of the object's latest warning Event, unless that was last seen before `since`.
std::string LastWarningAbout(ObjectCache& cluster, const std::string& ns, const std::string& uid,
                             WallTime since = {});

// Why an object that waits for a finalizer is not released: from its status or, failing that, its
// Events.
std::string ErrorOfHeldObject(ObjectCache& cluster, const kube::ResourceType& type,
                              const ObjectRef& object, bool may_have_events = true);

// The namespace's controller reports that etcd refused a write for its size.
bool RecordsOversizedObject(const Json& ns);
// An object with a finalizer is deleted by a write that makes it larger. `object` must be whole.
bool IsTooLargeToMark(const Json& ns, const Json& object);

}  // namespace nsctl::tools
