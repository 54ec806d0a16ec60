// Keeps text from a cluster as text, wherever it is put.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <charconv>

#include "absl/strings/ascii.h"
#include "base/abbreviate.h"
#include "nsctl/text.h"

namespace nsctl::text {
namespace {

bool DisturbsLayout(char32_t point) {
  return (point >= 0x80 && point <= 0x9f) || point == 0x61c || point == 0x200e || point == 0x200f ||
         (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

std::string PlainDecimal(std::string_view number) {
  double value = 0;
  std::from_chars(number.begin(), number.end(), value);
  // Boost may be a bit off in reading a decimal, which would then print with 17 digits.
  const std::string rounded = fmt::format("{:.15g}", value);
  std::from_chars(rounded.data(), rounded.data() + rounded.size(), value);
  // Enough for the least and the greatest double.
  std::array<char, 400> digits{};
  return {digits.begin(),
          std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed).ptr};
}

}  // namespace

std::string ReadableJson(std::string_view json) {
  namespace utf = boost::locale::utf;
  std::string out;
  bool quoted = false;
  for (const auto* next = json.begin(); next != json.end();) {
    const std::string_view rest(next, json.end());
    if (!quoted && absl::ascii_isdigit(rest[0])) {
      const std::string_view number = rest.substr(0, rest.find_first_not_of("0123456789.eE+-"));
      const bool is_whole = std::ranges::all_of(number, absl::ascii_isdigit);
      out += is_whole ? std::string(number) : PlainDecimal(number);
      next += number.size();
    } else if (rest[0] == '\\' && rest.size() > 1) {
      out += rest.substr(0, 2);
      next += 2;
    } else {
      const utf::code_point point = utf::utf_traits<char>::decode(next, json.end());
      // What is not UTF-8 passes byte by byte, so that no quote is taken for a part of it.
      if (point == utf::illegal || point == utf::incomplete) next = rest.begin() + 1;
      quoted ^= point == '"';
      if (point == 0x7f || DisturbsLayout(point)) {
        out += fmt::format("\\u{:04x}", static_cast<unsigned>(point));
      } else {
        out.append(rest.begin(), next);
      }
    }
  }
  return out;
}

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
