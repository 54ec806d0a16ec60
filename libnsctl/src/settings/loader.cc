#include "settings/loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/escape.h"
#include "base/yaml_file.h"
#include "settings/nearest.h"

namespace nsctl {
namespace {

absl::Status ErrorAt(std::string_view origin, std::string_view cause) {
  constexpr std::size_t kLongestCause = 300;
  return absl::InvalidArgumentError(
      fmt::format("{}: {}", origin, text::Abbreviate(cause, kLongestCause)));
}

absl::Status AssignNode(const SettingTarget& target, const YAML::Node& node) {
  // Unquoted, the selector "!keep" would read as an empty one, which matches everything.
  if (node.Tag().size() > 1 && node.Tag().starts_with('!')) {
    return absl::InvalidArgumentError("a value that starts with ! must be quoted");
  }
  if (node.IsScalar()) return Assign(target, node.Scalar());
  if (node.IsNull()) return absl::InvalidArgumentError("has no value");
  auto* const* list = std::get_if<std::vector<std::string>*>(&target);
  if (list == nullptr) return absl::InvalidArgumentError("must be a single value");
  if (!node.IsSequence()) return absl::InvalidArgumentError("must be a list");
  (*list)->clear();
  for (const YAML::Node& item : node) {
    if (!item.IsScalar()) return absl::InvalidArgumentError("must be a list of names");
    (*list)->push_back(item.Scalar());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SettingsLoader::ReadFile(const std::filesystem::path& path) {
  file_ = path.string();
  const absl::StatusOr<YAML::Node> root = text::ReadYamlFile(path);
  return root.ok() ? ReadRoot(*root) : root.status();
}

absl::Status SettingsLoader::ReadText(std::string_view content) {
  file_ = "config";
  const absl::StatusOr<YAML::Node> root = text::ParseYaml(content, file_);
  return root.ok() ? ReadRoot(*root) : root.status();
}

absl::Status SettingsLoader::ReadRoot(const YAML::Node& root) {
  if (!root.IsMap() || !root["version"]) {
    return ErrorAt(file_, fmt::format("a config file needs \"version: {}\"", kConfigVersion));
  }
  const YAML::Node version = root["version"];
  if (version.Scalar() != std::to_string(kConfigVersion)) {
    return ErrorAt(LineOf(version), fmt::format("version \"{}\" is not supported; it must be {}",
                                                version.Scalar(), kConfigVersion));
  }
  return ReadSection(root, "");
}

absl::Status SettingsLoader::ReadFlags(const Overrides& overrides) {
  for (const Setting& setting : table_) {
    const auto given = overrides.find(setting.key);
    if (given == overrides.end()) continue;
    const absl::Status status = Assign(setting.target, given->second);
    if (!status.ok()) return ErrorAt(setting.flag, std::string(status.message()));
    NoteGiven(setting, setting.flag);
  }
  return absl::OkStatus();
}

absl::Status SettingsLoader::Check() const {
  const absl::Status status = Validate(settings_.controller);
  return status.ok() ? status : Blame(std::string(status.message()));
}

absl::Status SettingsLoader::ReadSection(const YAML::Node& section, const std::string& prefix) {
  for (const auto& entry : section) {
    const std::string key = prefix + entry.first.Scalar();
    if (key == "version") continue;
    absl::Status status = ReadEntry(key, entry.second, LineOf(entry.first));
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status SettingsLoader::ReadEntry(const std::string& key, const YAML::Node& value,
                                       const std::string& origin) {
  for (const Setting& setting : table_) {
    if (setting.key == key) {
      // Possible as "client.qps" at the top and "qps" under "client".
      if (origins_.contains(key)) return ErrorAt(origin, key + " is given twice");
      NoteGiven(setting, origin);
      const absl::Status status = AssignNode(setting.target, value);
      return status.ok() ? status : ErrorAt(origin, key + ": " + std::string(status.message()));
    }
    if (setting.key.starts_with(key + ".")) {
      // Null is a section whose keys are all commented out.
      if (value.IsMap() || value.IsNull()) return ReadSection(value, key + ".");
      return ErrorAt(origin, fmt::format("{} must hold keys, such as {}", key, setting.key));
    }
  }
  const std::optional<std::string> nearest = NearestKey(key);
  return ErrorAt(origin, fmt::format("unknown key \"{}\"; {}", text::Abbreviate(key, 64),
                                     nearest ? "the nearest is \"" + *nearest + "\""
                                             : "`nsctl config` lists the keys"));
}

void SettingsLoader::NoteGiven(const Setting& setting, std::string_view origin) {
  origins_[std::string(setting.key)] = origin;
  if (setting.key == kClearEarlyKey) settings_.clear_early_chosen = true;
}

// A key in the wrong section, or spelled like its flag, counts as near.
std::optional<std::string> SettingsLoader::NearestKey(const std::string& key) const {
  const std::string given_section = key.substr(0, key.rfind('.') + 1);
  std::vector<Spelling> known;
  for (const Setting& setting : table_) {
    const std::string path(setting.key);
    known.insert(known.end(), {{path},
                               {path.substr(0, path.find('.'))},
                               {given_section + path.substr(path.rfind('.') + 1), path},
                               {std::string(setting.flag.substr(2)), path}});
  }
  return Nearest(key, known);
}

absl::Status SettingsLoader::Blame(const std::string& message) const {
  std::pair<std::size_t, std::string_view> first = {std::string::npos, "settings"};
  for (const auto& [key, origin] : origins_) {
    const std::size_t position = message.find(key);
    if (position < first.first) first = {position, origin};
  }
  return ErrorAt(first.second, message);
}

std::string SettingsLoader::LineOf(const YAML::Node& node) const {
  return fmt::format("{}:{}", file_, node.Mark().line + 1);
}

absl::StatusOr<Settings> ReadSettings(const std::filesystem::path& file, Settings defaults) {
  SettingsLoader loader(defaults);
  absl::Status status = loader.ReadFile(file);
  if (status.ok()) status = loader.Check();
  if (!status.ok()) return status;
  return defaults;
}

absl::StatusOr<Settings> ParseSettings(std::string_view text, Settings defaults) {
  SettingsLoader loader(defaults);
  absl::Status status = loader.ReadText(text);
  if (status.ok()) status = loader.Check();
  if (!status.ok()) return status;
  return defaults;
}

}  // namespace nsctl
