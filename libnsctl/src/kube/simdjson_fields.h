// What the Reader's files share: the parser, and access to optional fields.
#pragma once

#include <simdjson.h>

#include <string>
#include <vector>

#include "kube/json_repair.h"
#include "kube/reader.h"

namespace nsctl::kube {

using JsonField = simdjson::simdjson_result<simdjson::dom::element>;

struct Reader::Parser {
  // The result is valid until the next call.
  JsonField Parse(std::string_view json) {
    const JsonField document = dom.parse(json.data(), json.size());
    return document.error() ? dom.parse(RepairJson(json)) : document;
  }

  simdjson::dom::parser dom;
};

inline std::string_view TextOf(JsonField field) {
  std::string_view text;
  return field.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

inline bool IsTrue(JsonField field) {
  bool value = false;
  return field.get(value) == simdjson::SUCCESS && value;
}

inline std::vector<JsonField> ElementsOf(JsonField field) {
  std::vector<JsonField> elements;
  simdjson::dom::array array;
  if (field.get(array) != simdjson::SUCCESS) return elements;
  for (simdjson::dom::element element : array)
    elements.emplace_back(simdjson::dom::element(element));
  return elements;
}

// Go writes an empty list as [] or null, or leaves it out.
inline bool IsListOrAbsent(JsonField field) {
  return field.error() == simdjson::NO_SUCH_FIELD || field.is_null() || field.is_array();
}

inline absl::Status NotA(std::string_view what, JsonField document) {
  std::string message = "the reply is not " + std::string(what);
  if (document.error()) message.append(": ").append(simdjson::error_message(document.error()));
  return absl::DataLossError(message);
}

}  // namespace nsctl::kube
