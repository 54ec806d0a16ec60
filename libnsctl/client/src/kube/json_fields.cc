#include "kube/json_fields.h"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <cmath>

#include "kube/json_repair.h"

namespace nsctl::kube {
namespace {

// Boost reads 1e999 as infinity, which it cannot write back.
bool HoldsInfinity(const Json& value) {
  if (value.is_array()) return std::ranges::any_of(value.get_array(), HoldsInfinity);
  if (!value.is_object()) return value.is_double() && !std::isfinite(value.get_double());
  return std::ranges::any_of(value.get_object(),
                             [](const auto& field) { return HoldsInfinity(field.value()); });
}

}  // namespace

Json ParseJson(std::string_view text) {
  const boost::json::parse_options options{.max_depth = kMaxJsonDepth};
  boost::system::error_code error;
  Json document = boost::json::parse(text, error, {}, options);
  if (!error && !HoldsInfinity(document)) return document;
  return boost::json::parse(RepairJson(text, ManagedFields::kDrop), error, {}, options);
}

const Json* Find(const Json& document, std::string_view pointer) {
  boost::system::error_code absent;
  return document.find_pointer(pointer, absent);
}

std::string TextAt(const Json& document, std::string_view pointer) {
  const Json* field = Find(document, pointer);
  return field != nullptr && field->is_string() ? std::string(field->get_string()) : "";
}

std::vector<std::string> TextsAt(const Json& document, std::string_view pointer) {
  std::vector<std::string> texts;
  for (const Json& item : ItemsAt(document, pointer)) texts.push_back(TextAt(item, ""));
  return texts;
}

std::span<const Json> ItemsAt(const Json& document, std::string_view pointer) {
  const Json* field = Find(document, pointer);
  if (field == nullptr || !field->is_array()) return {};
  return {field->get_array().data(), field->get_array().size()};
}

std::string RaisedCondition(const Json& object, std::string_view type) {
  for (const Json& condition : ItemsAt(object, "/status/conditions")) {
    if (TextAt(condition, "/type") == type && TextAt(condition, "/status") == "True") {
      return TextAt(condition, "/message");
    }
  }
  return {};
}

}  // namespace nsctl::kube
