// Shows what hangs on namespaces.
#pragma once

#include <boost/json/array.hpp>
#include <string>
#include <vector>

#include "../command.h"
#include "nsctl/delete.h"

namespace nsctl::cli {

// "breaks: apiservices/v1.example.com calls Service ...".
std::string DescribeTie(const Tie& tie);

// A line or two for each kind, however many there are.
std::vector<std::string> SummarizeTies(const std::vector<Tie>& ties);

// One line; empty if there are none.
std::string DescribeUnchecked(const std::vector<Unreadable>& unchecked);

boost::json::array ToJson(const std::vector<Tie>& ties, const Invocation& invocation);

}  // namespace nsctl::cli
