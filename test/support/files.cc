#include "support/files.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <system_error>

namespace nsctl::test {

TempDir::TempDir(const std::filesystem::path& parent) {
  std::string pattern = std::filesystem::absolute(parent) / "nsctl-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot make a directory in " + parent.string());
  }
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempDir::Write(std::string_view name, std::string_view content) const {
  WriteFile(path_ / name, content);
  return path_ / name;
}

std::string ReadFile(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file)
    throw std::system_error(errno, std::generic_category(), "cannot read " + path.string());
  std::ostringstream content;
  content << file.rdbuf();
  return std::move(content).str();
}

void WriteFile(const std::filesystem::path& path, std::string_view content) {
  const std::string draft = path.string() + ".partial";
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  if (!file)
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  std::filesystem::rename(draft, path);
}

}  // namespace nsctl::test
