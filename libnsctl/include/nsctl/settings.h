// The config file and the flags of the nsctl command, for a host that takes the same ones.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "nsctl/config.h"

namespace nsctl {

enum class LogFormat { kText, kJson };
enum class LogLevel { kDebug, kInfo, kWarning, kError };

// All that a config file can say. A Controller takes `controller`; the rest is for the
// host to act on.
struct Settings {
  // `only_requested` and `random_seed` have no key: reading leaves them as they were, and
  // writing leaves them out.
  ControllerConfig controller;
  // For DeleteOptions. Reading and writing unite it with `controller.protected_namespaces`.
  std::vector<std::string> protected_namespaces;
  // Where to serve metrics, or empty. It is not checked.
  std::string metrics_bind_address;
  LogFormat log_format = LogFormat::kText;
  LogLevel log_level = LogLevel::kInfo;
};

// `defaults`, overridden by a file of YAML or JSON, and validated. Guards are not overridden but
// add up: every `protected_namespaces` holds, and so does every `namespace_selector`. An error
// starts with the file and line at fault; it is NotFound only if there is no such file.
absl::StatusOr<Settings> ReadSettings(const std::filesystem::path& file, Settings defaults = {});

// The same for text, as from a ConfigMap. Errors call it "config".
absl::StatusOr<Settings> ParseSettings(std::string_view text, Settings defaults = {});

// YAML, or one line of JSON, that those two read back.
std::string FormatSettings(const Settings& settings);
std::string FormatSettingsAsJson(const Settings& settings);

// One line of JSON Schema for the file, for Helm or an editor. It knows the keys and their types.
std::string SettingsSchema();

// The rest is for building a command line.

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

struct Spelling {
  // What may have been meant, and what to suggest in that case.
  std::string written;
  std::string suggested = written;
};

// The suggestion for the first of `known` that is fewest edits from `name`, if that is only a slip
// away. Nothing that deletes, or that drops a safeguard, is ever suggested.
std::optional<std::string> NearestSpelling(std::string_view name,
                                           const std::vector<Spelling>& known);

}  // namespace nsctl
