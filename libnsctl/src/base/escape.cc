#include "base/escape.h"

#include <fmt/core.h>

#include <boost/locale/utf.hpp>

#include "absl/strings/ascii.h"

namespace nsctl::text {
namespace {

bool DisturbsLayout(char32_t point) {
  return (point >= 0x80 && point <= 0x9f) || point == 0x61c || point == 0x200e || point == 0x200f ||
         (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

}  // namespace

std::string Printable(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string out;
  for (const auto* next = text.begin(); next != text.end();) {
    const auto* const start = next;
    const utf::code_point point = utf::utf_traits<char>::decode(next, text.end());
    if (point == '\n') {
      out += "\\n";
    } else if (point == utf::illegal || point == utf::incomplete || point < 0x20 || point == 0x7f) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(*start));
      next = start + 1;
    } else if (DisturbsLayout(point)) {
      out += fmt::format("\\u{:04x}", point);
    } else {
      out.append(start, next);
    }
  }
  return out;
}

std::string PercentEncode(std::string_view text) {
  const bool dot_segment = text == "." || text == "..";
  std::string out;
  for (const char c : text) {
    if (!dot_segment && (absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_' || c == '~')) {
      out += c;
    } else {
      out += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return out;
}

std::string Abbreviate(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return std::string(text);
  while (limit > 0 && boost::locale::utf::utf_traits<char>::is_trail(text[limit])) --limit;
  return std::string(text.substr(0, limit)) + "...";
}

}  // namespace nsctl::text
