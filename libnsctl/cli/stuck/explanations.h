// Shows why namespaces are stuck.
#pragma once

#include <boost/json/array.hpp>
#include <string>
#include <vector>

#include "../command.h"
#include "nsctl/explain.h"

namespace nsctl::cli {

// One entry for each namespace.
void PrintInDetail(const std::vector<Explanation>& explanations, const Invocation& invocation);

// One entry for each cause, if there are several namespaces.
void PrintByCause(const std::vector<Explanation>& explanations, const Invocation& invocation);

boost::json::array ToJson(const std::vector<Explanation>& explanations,
                          const Invocation& invocation);

}  // namespace nsctl::cli
