// A receipt as a Kubernetes Event, which outlives its namespace.
#pragma once

#include <optional>
#include <string>

#include "kube/api_client.h"
#include "kube/json_fields.h"
#include "kube/list.h"
#include "nsctl/observer.h"

namespace nsctl::controller {

kube::Call CreateReceiptEvent(const Receipt& receipt, WallTime now);

kube::ListQuery ReceiptEventsQuery();
// Nothing unless the Event contains a receipt, in a form that this release knows.
std::optional<Receipt> ReceiptIn(const kube::Json& event);

}  // namespace nsctl::controller
