#include "nsctl/text.h"

#include <boost/json/serialize.hpp>
#include <boost/locale/encoding_utf.hpp>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/file.h"
#include "base/yaml_documents.h"
#include "base/yaml_file.h"
#include "base/yaml_json.h"

namespace nsctl::text {
namespace {

std::filesystem::path OrStandardInput(const std::filesystem::path& path) {
  return path == "-" ? "/dev/stdin" : path;
}

int LineAt(YAML::Node node, std::string_view pointer) {
  for (const absl::string_view step :
       absl::StrSplit(std::string(pointer), '/', absl::SkipEmpty())) {
    const YAML::Node& parent = node;
    std::size_t index = 0;
    const bool is_item = parent.IsSequence() && absl::SimpleAtoi(step, &index);
    if (!is_item && !parent.IsMap()) break;
    const YAML::Node child = is_item ? parent[index] : parent[std::string(step)];
    if (!child) break;
    node.reset(child);
  }
  return std::max(node.Mark().line, 0) + 1;
}

absl::StatusOr<std::vector<YamlDocument>> AsJson(
    const absl::StatusOr<std::vector<YAML::Node>>& nodes) {
  if (!nodes.ok()) return nodes.status();
  std::vector<YamlDocument> documents;
  for (const YAML::Node& node : *nodes) {
    documents.push_back({boost::json::serialize(YamlToJson(node)),
                         [node](std::string_view pointer) { return LineAt(node, pointer); }});
  }
  return documents;
}

}  // namespace

absl::StatusOr<std::string> ReadText(const std::filesystem::path& path, std::size_t max_bytes) {
  absl::StatusOr<std::string> bytes = ReadSmallFile(OrStandardInput(path), max_bytes);
  if (!bytes.ok()) return bytes;
  if (bytes->starts_with("\xef\xbb\xbf")) bytes->erase(0, 3);
  try {
    return boost::locale::conv::utf_to_utf<char>(*bytes, boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    return absl::InvalidArgumentError(Printable(OrStandardInput(path).string()) +
                                      ": not UTF-8 text; save it as UTF-8");
  }
}

absl::StatusOr<std::vector<YamlDocument>> ParseYamlDocuments(std::string_view content,
                                                             std::string_view name) {
  return AsJson(ParseYamlStream(content, name));
}

absl::StatusOr<std::vector<YamlDocument>> ReadYamlDocuments(const std::filesystem::path& path) {
  return AsJson(ReadYamlStream(OrStandardInput(path)));
}

}  // namespace nsctl::text
