// What --help shows besides the flags.
#pragma once

#include <string>
#include <string_view>

namespace nsctl::cli {

// Lines of example invocations. The empty name stands for nsctl itself.
std::string_view ExamplesOf(std::string_view command);

// Whether a setting's flag is listed only by `nsctl config --help`.
bool IsTuningFlag(std::string_view flag);

}  // namespace nsctl::cli
