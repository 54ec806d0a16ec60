// The config file of the nsctl command, for a host that takes the same one.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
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
// add up: every `protected_namespaces` applies, and so does every `namespace_selector`. An error
// starts with the file and line at fault; it is NotFound only if there is no such file.
absl::StatusOr<Settings> ReadSettings(const std::filesystem::path& file, Settings defaults = {});

// The same for text, as from a ConfigMap. Errors call it "config".
absl::StatusOr<Settings> ParseSettings(std::string_view text, Settings defaults = {});

// YAML, or one line of JSON, that those two read back.
std::string FormatSettings(const Settings& settings);
std::string FormatSettingsAsJson(const Settings& settings);

// One line of JSON Schema for the file, for Helm or an editor. It knows the keys and their types.
std::string SettingsSchema();

}  // namespace nsctl
