// Keeps text from a cluster as text, wherever it is put.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace nsctl::text {

// One line that is safe on a terminal: control characters, bidirectional
// overrides and invalid UTF-8 are written as \n, \x1b or \u202e.
std::string Printable(std::string_view text);

// For one path segment or query value: everything but letters, digits and
// "-._~" is percent-encoded, and so are the dots of "." and "..".
std::string PercentEncode(std::string_view text);

// At most `limit` bytes of `text`, cut between characters, plus "..." if cut.
std::string Abbreviate(std::string_view text, std::size_t limit);

}  // namespace nsctl::text
