// What to do in place of a flag of `kubectl delete` that `nsctl delete` does not take.
#pragma once

#include <optional>
#include <string_view>

namespace nsctl::cli {

// `flag` has its dashes, and no value.
std::optional<std::string_view> InPlaceOfKubectlFlag(std::string_view flag);

}  // namespace nsctl::cli
