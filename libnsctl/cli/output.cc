#include "output.h"

#include <fmt/format.h>

#include <boost/json/serialize.hpp>
#include <cstdio>

#include "absl/strings/str_replace.h"
#include "base/escape.h"

namespace nsctl::cli {
namespace {

// A failed write stays on the stream, where main looks for it.
void WriteLine(std::FILE* stream, std::string line) {
  line += '\n';
  std::fwrite(line.data(), 1, line.size(), stream);
  std::fflush(stream);
}

}  // namespace

void PrintLine(std::string_view line) { WriteLine(stdout, text::Printable(line)); }

void PrintNote(std::string_view line) { WriteLine(stderr, text::Printable(line)); }

void PrintJson(const boost::json::value& document) { WriteLine(stdout, SerializeJson(document)); }

std::string SerializeJson(const boost::json::value& document) {
  // JSON itself escapes only C0. This adds DEL, C1, and the line separators and
  // direction overrides.
  std::vector<std::pair<std::string, std::string>> escapes = {{"\x7f", "\\u007f"}};
  std::string json = boost::json::serialize(document);
  if (json.find_first_of("\x7f\xc2\xe2") == std::string::npos) return json;
  const auto add = [&](std::string_view lead, unsigned first, unsigned last) {
    for (unsigned code = first; code <= last; ++code) {
      escapes.emplace_back(std::string(lead) + static_cast<char>(0x80U | (code & 0x3fU)),
                           fmt::format("\\u{:04x}", code));
    }
  };
  add("\xc2", 0x80, 0x9f);
  add("\xe2\x80", 0x2028, 0x202e);
  add("\xe2\x81", 0x2066, 0x2069);
  return absl::StrReplaceAll(json, escapes);
}

ExitCode Fail(std::string_view message, ExitCode code) {
  PrintNote(fmt::format("nsctl: {}", message));
  return code;
}

ExitCode Fail(const absl::Status& status, ExitCode code) {
  return Fail(std::string(status.message()), code);
}

}  // namespace nsctl::cli
