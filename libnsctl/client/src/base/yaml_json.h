// YAML as the JSON that Kubernetes' tools make of it.
#pragma once

#include <yaml-cpp/yaml.h>

#include <boost/json/value.hpp>

namespace nsctl::text {

// Takes a node from yaml_file.h. Unquoted scalars follow YAML 1.1: `yes` is true, and 0644 is 420.
boost::json::value YamlToJson(const YAML::Node& node);

}  // namespace nsctl::text
