// Every setting with its key and its flag, from which a command line is built.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "nsctl/settings.h"

namespace nsctl {

// The commands that a setting matters to, as a bit set.
using Audiences = unsigned;
inline constexpr Audiences kNoAudience = 0;
inline constexpr Audiences kForRun = 1;
inline constexpr Audiences kForDelete = 2;
// The commands that only look, or touch single objects: explain, unstick, orphans.
inline constexpr Audiences kForInspection = 4;
inline constexpr Audiences kForFence = 8;
inline constexpr Audiences kForAll = kForRun | kForDelete | kForInspection | kForFence;

using SettingTarget = std::variant<bool*, int*, double*, Duration*, std::string*,
                                   std::vector<std::string>*, LogFormat*, LogLevel*>;

struct Setting {
  // Its path in the config file, which is its path in ControllerConfig.
  std::string_view key;
  std::string_view flag;
  SettingTarget target;
  Audiences audiences;
  std::string_view help;
};

// Every setting, pointing into `settings`. Those of one section are adjacent.
std::vector<Setting> SettingsTable(Settings& settings);

// Stores `text` in `target`, and the inverse. A list is separated by commas.
absl::Status Assign(const SettingTarget& target, std::string_view text);
std::string FormatSetting(const SettingTarget& target);

// For --help: "DURATION", "text|json".
std::string TypeName(const SettingTarget& target);

// What the flags said, by Setting::key.
using SettingFlags = std::map<std::string_view, std::string>;

// ReadSettings, unless `file` is empty, with `flags` on top. `check` is for the host's own rules:
// its error is blamed on the flag or line that gave the first key that it names.
absl::StatusOr<Settings> LoadSettings(
    const std::filesystem::path& file, const SettingFlags& flags,
    const std::function<absl::Status(const Settings&)>& check = nullptr);

// InvalidArgument unless this is a label selector with no empty value. On a command line "pr!=" is
// what an unset variable leaves of "pr!=$PR", and it matches every namespace.
absl::Status ValidateSelectorFlag(std::string_view selector);

}  // namespace nsctl
