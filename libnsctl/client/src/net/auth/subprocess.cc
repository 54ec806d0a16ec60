#include "net/auth/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "net/auth/credential.h"

namespace nsctl::auth {
namespace {

// A library may not handle SIGCHLD, so the exit is polled for.
constexpr int kExitPollMilliseconds = 5;

absl::Status SpawnFailure(int error) {
  if (error == ENOENT) return absl::NotFoundError("command not found");
  return absl::UnavailableError("cannot start: " + std::generic_category().message(error));
}

std::vector<char*> NullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

absl::StatusOr<pid_t> Spawn(const ExecPlugin& plugin, int output) {
  std::vector<std::string> arguments = plugin.args;
  arguments.insert(arguments.begin(), plugin.command);
  std::vector<std::string> environment;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!plugin.env.contains(text.substr(0, text.find('=')))) environment.push_back(text);
  }
  for (const auto& [name, value] : plugin.env) environment.push_back(name + "=" + value);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  if (!plugin.interactive) {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  // Asio's sockets are not close-on-exec.
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  // The host may block or ignore signals, and the plugin should not inherit that.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  const int error =
      posix_spawnp(&child, plugin.command.c_str(), &files, &attributes,
                   NullTerminated(arguments).data(), NullTerminated(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return SpawnFailure(error);
  return child;
}

// Appends what can be read now, up to just past the limit. False at the end of input.
bool DrainPipe(int pipe, std::string& output) {
  std::array<char, 4096> block{};
  while (output.size() <= kMaxCredentialBytes) {
    const ssize_t size = read(pipe, block.data(), block.size());
    if (size <= 0) return size < 0;
    output.append(block.data(), static_cast<std::size_t>(size));
  }
  return true;
}

}  // namespace

absl::StatusOr<std::string> CaptureOutput(const ExecPlugin& plugin, const std::stop_token& stop) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SpawnFailure(errno);
  const absl::Cleanup close_pipe = [&ends] { close(ends[0]); };
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  const absl::StatusOr<pid_t> child = Spawn(plugin, ends[1]);
  close(ends[1]);
  if (!child.ok()) return child.status();

  const auto deadline = std::chrono::steady_clock::now() + plugin.timeout;
  pollfd readable{.fd = ends[0], .events = POLLIN};
  std::string output;
  int status = 0;
  // The exit ends the wait, not the pipe's end: a browser that it opened may hold the pipe.
  for (bool exited = false; !exited;) {
    poll(&readable, 1, kExitPollMilliseconds);
    // This fails if the host reaps all children. Then the output alone decides.
    exited = waitpid(*child, &status, WNOHANG) != 0;
    if (!DrainPipe(ends[0], output)) readable.fd = -1;

    const char* abandon = nullptr;
    if (output.size() > kMaxCredentialBytes) {
      abandon = "its output is over the limit of 1024 KiB";
    } else if (!exited && (stop.stop_requested() || std::chrono::steady_clock::now() > deadline)) {
      abandon = "it did not finish in time";
    }
    if (abandon == nullptr) continue;
    if (!exited) {
      kill(*child, SIGKILL);
      while (waitpid(*child, &status, 0) < 0 && errno == EINTR) continue;
    }
    return absl::UnavailableError(abandon);
  }
  if (WIFSIGNALED(status)) {
    return absl::UnavailableError(absl::StrCat("killed by signal ", WTERMSIG(status)));
  }
  if (WEXITSTATUS(status) != 0) {
    return absl::UnavailableError(absl::StrCat("exited with status ", WEXITSTATUS(status)));
  }
  return output;
}

}  // namespace nsctl::auth
