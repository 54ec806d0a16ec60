// Scratch files. Like everything in test/support, these throw std::runtime_error on failure.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace nsctl::test {

// A private directory that goes, with its content, when this does.
class TempDir {
 public:
  explicit TempDir(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }

  // Writes a file in the directory and returns its path.
  std::filesystem::path Write(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

std::string ReadFile(const std::filesystem::path& path);

// Replaces the file in one step, so that nobody reads half of it.
void WriteFile(const std::filesystem::path& path, std::string_view content);

}  // namespace nsctl::test
