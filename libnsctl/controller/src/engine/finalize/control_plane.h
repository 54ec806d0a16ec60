// Looks for the fence, probes it, and looks for the stock controller's traces.
#pragma once

#include <string>

#include "kube/api_client.h"
#include "policy/control_plane_facts.h"

namespace nsctl::controller {

// Two rounds of parallel requests: reads, and one dry run, which waits until the fence is 5 s old.
// It has no error, because whatever cannot be read counts against both the fence and the stock
// controller's absence.
Handle ReadControlPlane(kube::ApiClient& client, const std::string& stock_user,
                        Done<policy::ControlPlaneFacts> done);

}  // namespace nsctl::controller
