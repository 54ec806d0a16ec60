#include "net/auth/kubeconfig_section.h"

#include <boost/json/serialize.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/yaml_json.h"
#include "net/auth/credential.h"

namespace nsctl::auth {

Section::Section(const YAML::Node& node, std::filesystem::path file, absl::Status& fault)
    : node_(node), file_(std::move(file)), fault_(fault) {
  if (!node_.IsMap() && !node_.IsNull()) RefuseAt(node_, "expected a mapping of keys to values");
}

YAML::Node Section::Field(const std::string& key) const {
  return node_.IsMap() && node_[key].IsDefined() ? node_[key] : YAML::Node();
}

bool Section::Has(const std::string& key) const {
  const YAML::Node field = Field(key);
  return field.IsScalar() ? !field.Scalar().empty() : field.size() > 0;
}

std::vector<std::string> Section::Keys() const {
  std::vector<std::string> keys;
  if (!node_.IsMap()) return keys;
  for (const auto& entry : node_) keys.push_back(entry.first.Scalar());
  return keys;
}

std::string Section::Text(const std::string& key) const {
  const YAML::Node field = Field(key);
  if (field.IsNull()) return {};
  if (field.IsScalar() && field.Scalar().find('\0') == std::string::npos) return field.Scalar();
  Refuse(key, key + " must be text");
  return {};
}

bool Section::Flag(const std::string& key) const {
  bool value = false;
  if (Has(key) && !YAML::convert<bool>::decode(Field(key), value)) {
    Refuse(key, key + " must be true or false");
  }
  return value;
}

std::vector<YAML::Node> Section::List(const std::string& key) const {
  const YAML::Node field = Field(key);
  if (field.IsSequence()) return {field.begin(), field.end()};
  if (!field.IsNull()) Refuse(key, key + " must be a list");
  return {};
}

std::vector<std::string> Section::Texts(const std::string& key) const {
  std::vector<std::string> texts;
  for (const YAML::Node& item : List(key)) {
    if (!item.IsScalar()) RefuseAt(item, key + " must be a list of text");
    texts.push_back(item.Scalar());
  }
  return texts;
}

Section Section::Child(const std::string& key) const { return {Field(key), file_, fault_}; }

std::vector<Section> Section::Children(const std::string& key) const {
  std::vector<Section> children;
  for (const YAML::Node& item : List(key)) children.emplace_back(item, file_, fault_);
  return children;
}

std::string Section::Json(const std::string& key) const {
  return boost::json::serialize(text::YamlToJson(Field(key)));
}

std::filesystem::path Section::Path(const std::string& key) const {
  const std::string path = Text(key);
  if (path.empty()) return {};
  std::error_code error;
  std::filesystem::path absolute = std::filesystem::absolute(file_.parent_path() / path, error);
  if (error) Refuse(key, key + ": " + error.message());
  return absolute;
}

std::string Section::FileOrData(const std::string& key) const {
  const std::string data_key = key + "-data";
  if (Has(key) && Has(data_key)) Refuse(key, key + " and " + data_key + " exclude each other");
  std::string content;
  if (!absl::Base64Unescape(Text(data_key), &content)) {
    Refuse(data_key, data_key + " is not valid base64");
  }
  if (!Has(key)) return content;

  absl::StatusOr<std::string> read = text::ReadSmallFile(Path(key), kMaxCredentialBytes);
  if (read.ok() && !read->empty()) return *std::move(read);
  // Inline content put under the wrong key must not be echoed as a path.
  const std::string path = Text(key);
  if (path.starts_with("LS0t") || path.find("-----") != std::string::npos) {
    Refuse(key, key + " must name a file; inline content goes in " + data_key + ", as base64");
  }
  Refuse(key, absl::StrCat(key, ": ", read.ok() ? "the file is empty" : read.status().message()));
  return {};
}

void Section::Refuse(const std::string& key, const std::string& cause) const {
  RefuseAt(Field(key).IsNull() ? node_ : Field(key), cause);
}

void Section::RefuseAt(const YAML::Node& node, const std::string& cause) const {
  const YAML::Mark mark = node.Mark();
  fault_.Update(absl::InvalidArgumentError(
      absl::StrCat(absl::Utf8SafeCHexEscape(file_.string()),
                   mark.is_null() ? "" : absl::StrCat(":", mark.line + 1), ": ", cause)));
}

}  // namespace nsctl::auth
