// Looks for the fence, probes it, and looks for the stock controller's traces.
#pragma once

#include <string>

#include "kube/api_client.h"
#include "kube/control_plane_facts.h"

namespace nsctl::kube {

// Two rounds of parallel requests: reads, and one dry run, which waits until the fence is 5 s old.
// It has no error, because whatever cannot be read counts against both the fence and the stock
// controller's absence.
Handle ReadControlPlane(ApiClient& client, const std::string& stock_user,
                        Done<ControlPlaneFacts> done);

}  // namespace nsctl::kube
