// Fits text to the terminal, if there is one.
#pragma once

#include <cstddef>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nsctl::cli {

// Nothing unless `stream` is a terminal.
std::optional<std::size_t> TerminalWidth(std::FILE* stream);

// Whether standard output is a terminal that takes colour, and NO_COLOR is not set.
bool WantsColour();

// Fills lines of up to `width` bytes. A longer word gets a line of its own.
std::vector<std::string> WrapWords(const std::vector<std::string>& words, std::size_t width);
std::vector<std::string> WrapText(const std::string& text, std::size_t width);

// A line of prose, wrapped only if `stream` is a terminal. Later lines are indented.
std::vector<std::string> FitToTerminal(const std::string& line, std::FILE* stream,
                                       std::size_t indent = 2);

}  // namespace nsctl::cli
