#include "parent_link.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "../stop_signal.h"

namespace nsctl::cli {

absl::Status StopWhenStdinCloses() {
  struct stat input {};
  // /dev/null, which most launchers give by default, says nothing of the parent.
  if (fstat(STDIN_FILENO, &input) != 0 || !(S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode))) {
    return absl::InvalidArgumentError(
        "--exit-with-stdin needs a pipe on standard input, which the parent keeps open");
  }
  // It owns nothing, so it can be left to the process's exit.
  std::thread([] {
    pollfd hangup{.fd = STDIN_FILENO, .events = POLLRDHUP};
    while (poll(&hangup, 1, /*timeout=*/-1) < 0 && errno == EINTR) {
    }
    RequestStop();
  }).detach();
  return absl::OkStatus();
}

}  // namespace nsctl::cli
