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
  // `namespace_uids`, `only_requested` and `random_seed` have no key: reading leaves
  // them as they were, and writing leaves them out.
  ControllerConfig controller;
  // For DeleteOptions.
  std::vector<std::string> protected_namespaces;
  // Where to serve metrics, or empty. It is not checked.
  std::string metrics_bind_address;
  LogFormat log_format = LogFormat::kText;
  LogLevel log_level = LogLevel::kInfo;
  // The default of `controller.clear_early` depends on who reads the file, so `false`
  // is written only if it was chosen. Reading the key sets this.
  bool clear_early_chosen = false;
};

// `defaults`, overridden by a file of YAML or JSON, and validated. An error starts with
// the file and line at fault; it is NotFound only if there is no such file.
absl::StatusOr<Settings> ReadSettings(const std::filesystem::path& file, Settings defaults = {});

// The same for text, as from a ConfigMap. Errors call it "config".
absl::StatusOr<Settings> ParseSettings(std::string_view text, Settings defaults = {});

// YAML that those two read back.
std::string FormatSettings(const Settings& settings);

}  // namespace nsctl
