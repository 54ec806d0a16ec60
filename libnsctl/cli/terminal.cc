#include "terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_split.h"

namespace nsctl::cli {

std::optional<std::size_t> TerminalWidth(std::FILE* stream) {
  constexpr std::size_t kUsualWidth = 80;
  constexpr std::size_t kLeastWidth = 20;
  winsize size{};
  if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col == 0 ? kUsualWidth : std::max<std::size_t>(size.ws_col, kLeastWidth);
}

bool WantsColour() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value == nullptr ? "" : value);
  };
  return isatty(STDOUT_FILENO) == 1 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

std::vector<std::string> WrapWords(const std::vector<std::string>& words, std::size_t width) {
  std::vector<std::string> lines;
  for (const std::string& word : words) {
    if (lines.empty() || lines.back().size() + 1 + word.size() > width) {
      lines.push_back(word);
    } else {
      lines.back() += " " + word;
    }
  }
  return lines;
}

std::vector<std::string> WrapText(const std::string& text, std::size_t width) {
  return WrapWords(absl::StrSplit(text, ' '), width);
}

std::vector<std::string> FitToTerminal(const std::string& line, std::FILE* stream,
                                       std::size_t indent) {
  const std::optional<std::size_t> width = TerminalWidth(stream);
  if (!width || line.size() <= *width) return {line};
  std::vector<std::string> lines = WrapText(line, *width - indent);
  for (std::size_t index = 1; index < lines.size(); ++index) lines[index].insert(0, indent, ' ');
  return lines;
}

}  // namespace nsctl::cli
