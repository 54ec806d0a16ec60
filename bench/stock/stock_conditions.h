// The five conditions that a stock pass leaves on a namespace, in its own words.
#pragma once

#include <boost/json/object.hpp>
#include <map>
#include <string>
#include <vector>

#include "nsctl/connection.h"

namespace nsctl::bench {

struct StockFindings {
  // Empty if discovery succeeded.
  std::string discovery_failure;
  std::vector<std::string> delete_errors;
  // Counts of objects, by "plural.group" and by finalizer.
  std::map<std::string, int> remaining;
  std::map<std::string, int> finalizers;
};

// Returns whether any condition changed.
bool UpdateStockConditions(const StockFindings& findings, WallTime now, boost::json::object& ns);

}  // namespace nsctl::bench
