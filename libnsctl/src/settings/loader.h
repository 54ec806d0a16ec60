// Fills in a Settings from a config file and flags, and remembers where each value came from.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "settings/table.h"

namespace YAML {
class Node;
}

namespace nsctl {

// What the flags said, by Setting::key.
using Overrides = std::map<std::string_view, std::string>;

// An error starts with the flag, or the file and line, at fault.
class SettingsLoader {
 public:
  explicit SettingsLoader(Settings& settings)
      : settings_(settings), table_(SettingsTable(settings)) {}

  absl::Status ReadFile(const std::filesystem::path& path);
  absl::Status ReadText(std::string_view content);
  absl::Status ReadFlags(const Overrides& overrides);
  absl::Status Check() const;

  // Blames the first setting that `message` names and the user gave.
  absl::Status Blame(const std::string& message) const;

 private:
  absl::Status ReadRoot(const YAML::Node& root);
  absl::Status ReadSection(const YAML::Node& section, const std::string& prefix);
  absl::Status ReadEntry(const std::string& key, const YAML::Node& value,
                         const std::string& origin);
  void NoteGiven(const Setting& setting, std::string_view origin);
  std::optional<std::string> NearestKey(const std::string& key) const;
  std::string LineOf(const YAML::Node& node) const;

  Settings& settings_;
  const std::vector<Setting> table_;
  std::string file_;
  // By key: "--qps" or "nsctl.yaml:3".
  std::map<std::string, std::string> origins_;
};

}  // namespace nsctl
