// Bounds text that comes from outside.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace nsctl::text {

// At most `limit` bytes of `text`, cut between characters, plus "..." if cut.
std::string Abbreviate(std::string_view text, std::size_t limit);

}  // namespace nsctl::text
