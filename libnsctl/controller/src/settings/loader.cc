// Fills in a Settings from a config file and flags.
#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/abbreviate.h"
#include "base/yaml_file.h"
#include "kube/label_selector.h"
#include "nsctl/settings.h"
#include "nsctl/text.h"
#include "settings/format.h"
#include "settings/nearest.h"
#include "settings/table.h"

namespace nsctl {
namespace {

absl::Status ErrorAt(std::string_view origin, std::string_view cause) {
  constexpr std::size_t kLongestCause = 300;
  return absl::InvalidArgumentError(
      fmt::format("{}: {}", origin, text::Abbreviate(cause, kLongestCause)));
}

bool IsBlank(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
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

// Remembers where each value came from: an error starts with that flag, or file and line.
class SettingsLoader {
 public:
  explicit SettingsLoader(Settings& settings)
      : settings_(settings), table_(SettingsTable(settings)) {
    UniteProtections(settings_);
  }

  absl::Status ReadRoot(const absl::StatusOr<YAML::Node>& document, std::string file);
  absl::Status ReadFlags(const SettingFlags& flags);
  // Blames an error on the first setting that it names and the user gave.
  absl::Status Blame(const absl::Status& status) const;

 private:
  absl::Status ReadSection(const YAML::Node& section, const std::string& prefix);
  absl::Status ReadEntry(const std::string& key, const YAML::Node& value,
                         const std::string& origin);
  void KeepGuards(const std::string& earlier_selector);
  std::optional<std::string> NearestKey(const std::string& key) const;
  std::string LineOf(const YAML::Node& node) const;

  Settings& settings_;
  const std::vector<Setting> table_;
  std::string file_;
  // By key: "--qps" or "nsctl.yaml:3".
  std::map<std::string, std::string> origins_;
};

absl::Status SettingsLoader::ReadRoot(const absl::StatusOr<YAML::Node>& document,
                                      std::string file) {
  if (!document.ok()) return document.status();
  const YAML::Node& root = *document;
  file_ = std::move(file);
  if (!root.IsMap() || !root["version"]) {
    return ErrorAt(file_, fmt::format("a config file needs \"version: {}\"", kConfigVersion));
  }
  const YAML::Node version = root["version"];
  if (version.Scalar() != std::to_string(kConfigVersion)) {
    return ErrorAt(LineOf(version), fmt::format("version \"{}\" is not supported; it must be {}",
                                                version.Scalar(), kConfigVersion));
  }
  const std::string earlier_selector = settings_.controller.namespace_selector;
  if (absl::Status status = ReadSection(root, ""); !status.ok()) return status;
  // A file is often rendered from variables too, but there "pr=" can only narrow the choice.
  const auto selector = kube::LabelSelector::Parse(settings_.controller.namespace_selector);
  const absl::Status usable =
      selector.ok() ? selector->RefuseEmptyValues(/*only_negated=*/true) : selector.status();
  if (!usable.ok()) {
    return Blame(absl::InvalidArgumentError("namespace_selector cannot be used: " +
                                            std::string(usable.message())));
  }
  KeepGuards(earlier_selector);
  return absl::OkStatus();
}

absl::Status SettingsLoader::ReadFlags(const SettingFlags& flags) {
  const std::string earlier_selector = settings_.controller.namespace_selector;
  for (const auto& [key, value] : flags) {
    const auto setting = std::ranges::find(table_, key, &Setting::key);
    if (setting == table_.end()) return ErrorAt(key, "there is no such setting");
    absl::Status status = Assign(setting->target, value);
    if (key == "namespace_selector") status.Update(ValidateSelectorFlag(value));
    if (!status.ok()) return ErrorAt(setting->flag, std::string(status.message()));
    origins_[std::string(key)] = setting->flag;
  }
  KeepGuards(earlier_selector);
  return absl::OkStatus();
}

// Whoever adds a guard may not know of those that are there, and must not lift them.
void SettingsLoader::KeepGuards(const std::string& earlier_selector) {
  // Only the controller's list was overwritten.
  UniteProtections(settings_);

  std::string& selector = settings_.controller.namespace_selector;
  if (IsBlank(earlier_selector) || selector == earlier_selector) return;
  selector = earlier_selector + (IsBlank(selector) ? "" : "," + selector);
}

absl::Status SettingsLoader::ReadSection(const YAML::Node& section, const std::string& prefix) {
  for (const auto& entry : section) {
    const std::string key = prefix + entry.first.Scalar();
    // Release 0.2.0 wrote stock_workers into every file. Nothing depends on that number now.
    if (key == "version" || key == "stock_workers") continue;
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
      if (!origins_.emplace(key, origin).second) return ErrorAt(origin, key + " is given twice");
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
  return NearestSpelling(key, known);
}

absl::Status SettingsLoader::Blame(const absl::Status& status) const {
  if (status.ok()) return status;
  const std::string message(status.message());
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

}  // namespace

absl::StatusOr<Settings> ReadSettings(const std::filesystem::path& file, Settings defaults) {
  SettingsLoader loader(defaults);
  absl::Status status = loader.ReadRoot(text::ReadYamlFile(file), file.string());
  if (status.ok()) status = loader.Blame(Validate(defaults.controller));
  if (!status.ok()) return status;
  return defaults;
}

absl::StatusOr<Settings> ParseSettings(std::string_view text, Settings defaults) {
  SettingsLoader loader(defaults);
  absl::Status status = loader.ReadRoot(text::ParseYaml(text, "config"), "config");
  if (status.ok()) status = loader.Blame(Validate(defaults.controller));
  if (!status.ok()) return status;
  return defaults;
}

absl::StatusOr<Settings> LoadSettings(const std::filesystem::path& file, const SettingFlags& flags,
                                      const std::function<absl::Status(const Settings&)>& check) {
  Settings settings;
  SettingsLoader loader(settings);
  absl::Status status;
  if (!file.empty()) status = loader.ReadRoot(text::ReadYamlFile(file), file.string());
  if (status.ok()) status = loader.ReadFlags(flags);
  if (status.ok()) status = loader.Blame(Validate(settings.controller));
  if (status.ok() && check) status = loader.Blame(check(settings));
  if (!status.ok()) return status;
  return settings;
}

absl::Status ValidateSelectorFlag(std::string_view selector) {
  if (IsBlank(selector)) return absl::InvalidArgumentError("must not be empty");
  const auto parsed = kube::LabelSelector::Parse(selector);
  return parsed.ok() ? parsed->RefuseEmptyValues(/*only_negated=*/false) : parsed.status();
}

}  // namespace nsctl
