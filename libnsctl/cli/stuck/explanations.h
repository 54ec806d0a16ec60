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

// If there are several namespaces: each cause once, and then a row for each with its command.
void PrintByCause(const std::vector<Explanation>& explanations, const Invocation& invocation);

boost::json::array ToJson(const std::vector<Explanation>& explanations,
                          const Invocation& invocation);

}  // namespace nsctl::cli
