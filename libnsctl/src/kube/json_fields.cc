#include "kube/json_fields.h"

#include <boost/json/parse.hpp>

#include "kube/json_repair.h"

namespace nsctl::kube {

Json ParseJson(std::string_view text) {
  // A CRD's schema and managedFields nest far deeper than Boost's default of 32.
  boost::json::parse_options options;
  options.max_depth = 512;
  boost::system::error_code error;
  Json document = boost::json::parse(text, error, {}, options);
  if (error) document = boost::json::parse(RepairJson(text), error, {}, options);
  return document;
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

}  // namespace nsctl::kube
