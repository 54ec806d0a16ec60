// The objects in manifests, as `kubectl apply -f` finds them.
#pragma once

#include <boost/json/value.hpp>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/yaml_documents.h"

namespace nsctl::text {

// `place` is "file:line". The object is a mapping, whose apiVersion and kind are not checked.
using OnManifest = std::function<void(const std::string& place, const boost::json::value& object)>;

// Opens Lists, and passes over empty documents. An error reads "file:line: cause".
absl::Status ForEachManifest(const std::string& file, const std::vector<YamlDocument>& documents,
                             const OnManifest& on_manifest);

}  // namespace nsctl::text
