// Reads small files whole, up to a limit.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace nsctl::text {

// Also reads pipes. The error is NotFound only if there is no such file, and
// starts with the path.
absl::StatusOr<std::string> ReadSmallFile(const std::filesystem::path& path, std::size_t max_bytes);

}  // namespace nsctl::text
