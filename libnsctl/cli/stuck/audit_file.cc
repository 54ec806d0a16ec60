#include "audit_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>
#include <system_error>
#include <tuple>

#include "absl/cleanup/cleanup.h"

namespace nsctl::cli {
namespace {

// As after a crash, which leaves no chance to take a record back.
bool EndsInMidLine(const std::string& path) {
  std::ifstream file(path);
  return file.seekg(-1, std::ios::end) && file.get() != '\n';
}

}  // namespace

absl::Status AppendAuditRecord(const std::string& path, const std::string& record, bool flush) {
  const auto failure = [&path] {
    return absl::InternalError(path + ": " + std::generic_category().message(errno));
  };
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return failure();
  const absl::Cleanup close_file = [file] { close(file); };
  const bool is_exclusive = flock(file, LOCK_EX) == 0;
  // Negative for a pipe or a terminal.
  const off_t size = lseek(file, 0, SEEK_END);
  const std::string line = (size > 0 && EndsInMidLine(path) ? "\n" : "") + record + "\n";
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t written = write(file, rest.data(), rest.size());
    if (written < 0) {
      absl::Status status = failure();
      if (is_exclusive && size >= 0) std::ignore = ftruncate(file, size);
      return status;
    }
    rest.remove_prefix(static_cast<std::size_t>(written));
  }
  // A pipe or a terminal has nothing to flush.
  return !flush || fsync(file) == 0 || errno == EINVAL ? absl::OkStatus() : failure();
}

}  // namespace nsctl::cli
