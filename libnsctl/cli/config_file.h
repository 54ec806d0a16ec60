// The config file: versioned YAML that mirrors the config structs.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "settings.h"

namespace nsctl::cli {

inline constexpr int kConfigVersion = 1;

// What the flags said, by Setting::key.
using Overrides = std::map<std::string_view, std::string>;

// The defaults, then `file` unless its path is empty, then `overrides`;
// validated. An error starts with the flag, or the file and line, at fault.
absl::StatusOr<Settings> LoadSettings(const std::filesystem::path& file,
                                      const Overrides& overrides);

}  // namespace nsctl::cli
