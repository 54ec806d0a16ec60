#include "base/file.h"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "absl/strings/escaping.h"

namespace nsctl::text {

absl::StatusOr<std::string> ReadSmallFile(const std::filesystem::path& path,
                                          std::size_t max_bytes) {
  const std::string name = absl::Utf8SafeCHexEscape(path.string());
  const auto failure = [&name](int error) {
    return absl::Status(
        error == ENOENT ? absl::StatusCode::kNotFound : absl::StatusCode::kInvalidArgument,
        fmt::format("{}: {}", name, std::generic_category().message(error)));
  };
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  if (!file) return failure(errno);

  std::string content;
  std::array<char, 8192> block{};
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    content.append(block.data(), size);
    if (content.size() > max_bytes) {
      return absl::InvalidArgumentError(
          fmt::format("{}: larger than the limit of {} KiB", name, max_bytes / 1024));
    }
  }
  if (std::ferror(file.get()) != 0) return failure(errno);
  return content;
}

}  // namespace nsctl::text
