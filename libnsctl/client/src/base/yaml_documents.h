// The documents of a YAML stream, as JSON.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace nsctl::text {

struct YamlDocument {
  // As Kubernetes' tools convert it: an unquoted `yes` is true, and 0644 is 420. An empty document
  // is "null".
  std::string json;
  // The line, from 1, of the value at a JSON pointer such as "" or "/items/3"; if there is no such
  // value, of the nearest one around it.
  std::function<int(std::string_view pointer)> line_of;
};

// Every document of a YAML or JSON stream, with aliases and merge keys resolved. It may hold 16 MiB
// and 800,000 values, nested 64 deep. An error reads "name:line: cause".
absl::StatusOr<std::vector<YamlDocument>> ParseYamlDocuments(std::string_view content,
                                                             std::string_view name);

// The same for a file, or for standard input if `path` is "-".
absl::StatusOr<std::vector<YamlDocument>> ReadYamlDocuments(const std::filesystem::path& path);

}  // namespace nsctl::text
