// RFC 6902.
#pragma once

#include "encoding/json.h"

namespace nsctl::fake {

// Throws a 400 unless `text` is a JSON array of objects.
json::array ParseJsonPatch(std::string_view text);

// Throws a 422 if an operation cannot be applied, or a test fails.
json::object ApplyJsonPatch(json::object document, const json::array& operations);

}  // namespace nsctl::fake
