// Reads YAML (and so JSON) as people save it, within limits.
#pragma once

#include <yaml-cpp/yaml.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace nsctl::text {

inline constexpr std::size_t kMaxYamlBytes = 4 << 20;
inline constexpr std::size_t kMaxYamlDepth = 64;
inline constexpr std::size_t kMaxYamlValues = 200'000;

enum class YamlDialect {
  // Refuses a second document, and a key with a no-break space, which would be read as another.
  kStrict,
  // Passes over both, as kubectl does.
  kKubectl,
  // Any number of documents, as templates render them: a repeated key is kept. The limits on bytes
  // and values are four times as high, for a chart's CRDs.
  kStream,
};

// Returns the one document in `content`, or a null node if there is none. A BOM
// and CRLF or CR are accepted, and merge keys ("<<") are resolved. The limits hold
// with every alias expanded, so the result is safe to walk recursively. Its keys
// are scalars and unique, and its nodes keep their marks.
// Errors read "name:line: cause", and quote no value.
absl::StatusOr<YAML::Node> ParseYaml(std::string_view content, std::string_view name,
                                     YamlDialect dialect = YamlDialect::kStrict);

// To append to an error: names the first line that is indented with a tab or holds a no-break
// space. Empty if there is none.
std::string OddSpaceHint(std::string_view content);

// The same for a file. The error is NotFound only if there is no such file.
absl::StatusOr<YAML::Node> ReadYamlFile(const std::filesystem::path& path);

// Every document of a stream, empty ones too.
absl::StatusOr<std::vector<YAML::Node>> ParseYamlStream(std::string_view content,
                                                        std::string_view name);
absl::StatusOr<std::vector<YAML::Node>> ReadYamlStream(const std::filesystem::path& path);

}  // namespace nsctl::text
