// The judge of every deletion. It shares no discovery or parsing code with the controller.
#pragma once

#include <string>
#include <vector>

#include "support/admin_client.h"

namespace nsctl::test {

// Every object of every deletable type in these namespaces, whether or not they still exist, as
// "shop/widgets.example.com/blue". A type that cannot be listed throws, since it proves nothing;
// name API groups that are dead on purpose in `skipped_groups`.
std::vector<std::string> ObjectsIn(AdminClient& admin, const std::vector<std::string>& namespaces,
                                   const std::vector<std::string>& skipped_groups = {});

}  // namespace nsctl::test
