// Go's JSON is wider than Boost's: the apiserver passes some fields through as they were
// sent, with numbers of any size, 10,000 levels of nesting, and bytes that are not UTF-8.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace nsctl::kube {

struct RepairedJson {
  std::string json;
  // How much of the input it stands for.
  std::size_t original_size = 0;
};

// The object or array that `json` starts with, for a second try after the parser has refused it.
// Bad bytes and unpaired surrogates become
// U+FFFD, as when Go reads them. Numbers other than 64-bit integers, and whatever is nested very
// deeply, become null. So does managedFields: an update without it keeps the stored one, so an
// object that is written back loses nothing. What is not JSON for another reason still is not.
RepairedJson RepairJson(std::string_view json);

}  // namespace nsctl::kube
