// What the Reader's files share: text that simdjson has parsed, and its optional fields.
#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace nsctl::kube {

// A value, or why there is none. `field["key"]` of what is absent is absent too.
using Field = simdjson::simdjson_result<simdjson::dom::element>;

// A thread's Documents share one parser, so only one of them may live at a time.
class Document {
 public:
  // What to do with text that only Go reads (see RepairJson).
  enum class Oddities { kRepair, kRefuse };

  explicit Document(std::string_view text, Oddities oddities = Oddities::kRepair);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  const Field& root() const { return root_; }

 private:
  // For a large text, so that the shared parser does not keep the memory.
  std::optional<simdjson::dom::parser> own_parser_;
  Field root_;
};

// Each of these reads what is absent, or of another type, as empty.

inline std::string_view TextOf(const Field& field) {
  std::string_view text;
  return field.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

inline std::string StringOf(const Field& field) { return std::string(TextOf(field)); }

inline bool IsTrue(const Field& field) {
  bool value = false;
  return field.get(value) == simdjson::SUCCESS && value;
}

inline std::optional<std::int64_t> IntegerOf(const Field& field) {
  std::int64_t value = 0;
  return field.get(value) == simdjson::SUCCESS ? std::optional(value) : std::nullopt;
}

template <typename Collection>
std::size_t SizeOf(const Field& field) {
  Collection collection;
  return field.get(collection) == simdjson::SUCCESS ? collection.size() : 0;
}

void ForEachElement(const Field& field, const auto& visit) {
  simdjson::dom::array array;
  if (field.get(array) != simdjson::SUCCESS) return;
  for (const simdjson::dom::element element : array) visit(Field(simdjson::dom::element(element)));
}

void ForEachMember(const Field& field, const auto& visit) {
  simdjson::dom::object object;
  if (field.get(object) != simdjson::SUCCESS) return;
  for (const auto member : object) visit(member.key, Field(simdjson::dom::element(member.value)));
}

inline std::vector<std::string> StringsOf(const Field& field) {
  std::vector<std::string> strings;
  ForEachElement(field, [&](const Field& element) { strings.emplace_back(TextOf(element)); });
  return strings;
}

inline bool IsAbsent(const Field& field) {
  return field.error() == simdjson::NO_SUCH_FIELD || field.is_null();
}

// Go writes an empty list as [] or null, or leaves it out.
inline bool IsListOrAbsent(const Field& field) { return IsAbsent(field) || field.is_array(); }

inline absl::Status NotA(std::string_view what, const Field& document) {
  const bool is_json = document.error() == simdjson::SUCCESS;
  return absl::DataLossError("the reply is not " + std::string(what) +
                             (is_json ? "" : ": it is cut short, or is not JSON"));
}

}  // namespace nsctl::kube
