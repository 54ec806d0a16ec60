// What is deleted during a namespace's hold, short of clearing it: the types of `before_pods`, and
// then, while the apiserver is idle, unscheduled pods. It proves nothing.
#pragma once

#include "engine/services.h"

namespace nsctl::controller {

// Whether the settings leave it anything to do.
bool DeletesEarly(const Services& services, const NamespaceRecord& ns);

// `batch` is how many namespaces begin with this one. `done` runs once no request is on its way.
Handle RunEarlyDeletion(Services& services, const NamespaceRecord& ns, std::size_t batch,
                        Done<> done);

}  // namespace nsctl::controller
