#include "kube/json_repair.h"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <cstdint>
#include <memory>

namespace nsctl::kube {
namespace {

// Far deeper than any field that is read, and well within the parser's limit.
constexpr std::ptrdiff_t kRepairedDepth = 128;
constexpr std::string_view kReplacementCharacter = "\\ufffd";

// The string, number or single character that `json` starts with.
std::string_view FirstJsonToken(std::string_view json) {
  if (json[0] == '"') {
    std::size_t end = 1;
    while (end < json.size() && json[end] != '"') end += json[end] == '\\' ? 2 : 1;
    return json.substr(0, end + 1);
  }
  const bool number = json[0] == '-' || (json[0] >= '0' && json[0] <= '9');
  return json.substr(0, number ? json.find_first_not_of("0123456789+-.eE") : 1);
}

// Whether `text` starts with a \u escape in the 1,024 code units from `first`.
bool StartsWithSurrogate(std::string_view text, unsigned first) {
  unsigned unit = 0;
  if (text.size() < 6 || !text.starts_with("\\u")) return false;
  std::from_chars(text.data() + 2, text.data() + 6, unit, 16);
  return unit >= first && unit < first + 0x400;
}

void AppendRepairedString(std::string_view text, std::string& out) {
  namespace utf = boost::locale::utf;
  constexpr unsigned kHigh = 0xd800;
  constexpr unsigned kLow = 0xdc00;
  while (!text.empty()) {
    std::size_t size = 1;
    bool valid = true;
    if (StartsWithSurrogate(text, kHigh) || StartsWithSurrogate(text, kLow)) {
      valid = StartsWithSurrogate(text, kHigh) && StartsWithSurrogate(text.substr(6), kLow);
      size = valid ? 12 : 6;
    } else if (text[0] == '\\') {
      size = std::min<std::size_t>(2, text.size());
    } else {
      const auto* next = text.begin();
      valid = utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, text.end()));
      if (valid) size = next - text.begin();
    }
    out += valid ? text.substr(0, size) : kReplacementCharacter;
    text.remove_prefix(size);
  }
}

bool IsUnwieldyNumber(std::string_view token) {
  const char* const begin = std::to_address(token.begin());
  const char* const end = begin + token.size();
  std::int64_t integer = 0;
  double real = 0;
  const auto [stop, error] = std::from_chars(begin, end, integer);
  return (error != std::errc() || stop != end) && std::from_chars(begin, end, real).ptr == end;
}

}  // namespace

std::string RepairJson(std::string_view json, ManagedFields managed_fields) {
  const bool drops = managed_fields == ManagedFields::kDrop;
  std::string out;
  std::ptrdiff_t depth = 0;
  // The depth of the collection that is being left out; zero if none is.
  std::ptrdiff_t omitted_depth = 0;
  while (!json.empty()) {
    const std::string_view token = FirstJsonToken(json);
    json.remove_prefix(token.size());
    const bool opens = token == "{" || token == "[";
    const bool closes = token == "}" || token == "]";
    if (opens) ++depth;
    if (closes) --depth;
    if (omitted_depth > 0) {
      if (depth >= omitted_depth) continue;
      omitted_depth = 0;
      out += "null";
    } else if (opens &&
               (depth > kRepairedDepth || (drops && out.ends_with("\"managedFields\":")))) {
      omitted_depth = depth;
    } else if (token[0] == '"') {
      AppendRepairedString(token, out);
    } else {
      out += IsUnwieldyNumber(token) ? "null" : token;
    }
  }
  return out;
}

}  // namespace nsctl::kube
