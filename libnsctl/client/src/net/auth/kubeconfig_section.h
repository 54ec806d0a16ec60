// Typed access to one mapping of a kubeconfig file.
#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace nsctl::auth {

// A field that is absent or null reads as empty. So does one that is wrong, and
// the first such fault is kept in `fault`, as "file:line: cause".
class Section {
 public:
  Section(const YAML::Node& node, std::filesystem::path file, absl::Status& fault);

  // Assigning a YAML::Node would overwrite the document.
  Section(const Section&) = default;
  Section& operator=(const Section&) = delete;

  // Whether the field holds anything but an empty value.
  bool Has(const std::string& key) const;

  std::vector<std::string> Keys() const;
  std::string Text(const std::string& key) const;
  bool Flag(const std::string& key) const;
  std::vector<std::string> Texts(const std::string& key) const;
  Section Child(const std::string& key) const;
  std::vector<Section> Children(const std::string& key) const;
  std::string Json(const std::string& key) const;

  // Absolute; a relative one starts from the file's folder.
  std::filesystem::path Path(const std::string& key) const;

  // The content of the file named by `key`, or the base64 in `key`-data.
  std::string FileOrData(const std::string& key) const;

  void Refuse(const std::string& key, const std::string& cause) const;

 private:
  YAML::Node Field(const std::string& key) const;
  std::vector<YAML::Node> List(const std::string& key) const;
  void RefuseAt(const YAML::Node& node, const std::string& cause) const;

  const YAML::Node node_;
  std::filesystem::path file_;
  absl::Status& fault_;
};

}  // namespace nsctl::auth
