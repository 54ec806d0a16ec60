// Keeps text from a cluster as text, wherever it is put.
#include <fmt/format.h>

#include <boost/locale/utf.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "nsctl/text.h"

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
  if (text == ".") return "%2E";
  if (text == "..") return "%2E%2E";
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

std::string Abbreviate(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return std::string(text);
  while (limit > 0 && boost::locale::utf::utf_traits<char>::is_trail(text[limit])) --limit;
  return std::string(text.substr(0, limit)) + "...";
}

}  // namespace nsctl::text
