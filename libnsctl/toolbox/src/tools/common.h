// The toolbox builds on the coroutines behind Controller::Delete.
#pragma once

#include "deletion/common.h"
#include "nsctl/inspection.h"

namespace nsctl::tools {

using namespace deletion;

}  // namespace nsctl::tools
