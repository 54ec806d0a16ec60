// A receipt, as the log and `nsctl explain` write it.
#pragma once

#include <boost/json/object.hpp>

#include "nsctl/observer.h"

namespace nsctl::cli {

// To the millisecond.
double InSeconds(Duration duration);

boost::json::object ToJson(const Receipt& receipt);

}  // namespace nsctl::cli
