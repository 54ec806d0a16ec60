// Request bodies in Kubernetes' protobuf encoding, which kubectl's generators and
// the controller manager send whatever the server offers.
#pragma once

#include <string_view>

#include "encoding/json.h"

namespace nsctl::fake {

// Reads a Namespace, ConfigMap or Secret. Throws a 415 for any other kind, and a
// 400 for a malformed body.
json::object ParseProtobuf(std::string_view body);

}  // namespace nsctl::fake
