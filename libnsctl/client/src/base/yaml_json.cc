#include "base/yaml_json.h"

#include <cmath>
#include <cstdint>

namespace nsctl::text {

boost::json::value YamlToJson(const YAML::Node& node) {
  if (node.IsMap()) {
    boost::json::object object;
    for (const auto& entry : node) object[entry.first.Scalar()] = YamlToJson(entry.second);
    return object;
  }
  if (node.IsSequence()) {
    boost::json::array array;
    for (const YAML::Node& item : node) array.push_back(YamlToJson(item));
    return array;
  }
  if (!node.IsScalar()) return nullptr;
  // Only an unquoted scalar, which has the tag "?", can be a number or a boolean.
  if (node.Tag() == "?") {
    if (bool truth = false; YAML::convert<bool>::decode(node, truth)) return truth;
    if (std::int64_t whole = 0; YAML::convert<std::int64_t>::decode(node, whole)) return whole;
    if (double real = 0; YAML::convert<double>::decode(node, real) && std::isfinite(real))
      return real;
  }
  return boost::json::string(node.Scalar());
}

}  // namespace nsctl::text
