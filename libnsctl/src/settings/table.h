// The one table behind the flags, the config file and `nsctl config`.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "nsctl/settings.h"

namespace nsctl {

inline constexpr int kConfigVersion = 1;
inline constexpr std::string_view kClearEarlyKey = "clear_early";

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

// Stores `text` in `target`. A list is separated by commas.
absl::Status Assign(const SettingTarget& target, std::string_view text);

// The inverse of Assign.
std::string FormatSetting(const SettingTarget& target);

// For --help: "DURATION", "text|json".
std::string TypeName(const SettingTarget& target);

}  // namespace nsctl
