// Child processes that cannot outlive the test.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nsctl/connection.h"
#include "support/files.h"
#include "support/wait.h"

namespace nsctl::test {

struct ProcessOptions {
  // "NAME=value" sets an inherited variable, "NAME" removes one. KUBECONFIG, HOME and the
  // in-cluster and proxy variables are never inherited, so no child finds a real cluster.
  std::vector<std::string> environment;
  // Standard input.
  std::string input;
};

// The child is killed when this is destroyed, or when the thread that started it ends.
class Process {
 public:
  // command[0] is a path, or a name to look up in PATH.
  explicit Process(const std::vector<std::string>& command, const ProcessOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  bool Running();

  // Does nothing once the child has ended.
  void Signal(int signal);
  // SIGKILL, and waits for the end.
  void Kill();
  // The exit code, or 128 plus the signal. Throws on timeout.
  int Wait(Duration timeout = kPatience);

  // What it has written so far.
  std::string Stdout() const;
  std::string Stderr() const;
  // Waits for `text` on either stream. False on timeout, or if the child ends without it.
  [[nodiscard]] bool WaitForOutput(std::string_view text, Duration timeout = kPatience);

  // Both need the child to be running.
  std::int64_t PeakRssBytes() const;
  Duration CpuTime() const;

 private:
  void Reap(int wait_flags);

  std::string program_;
  TempDir directory_;
  pid_t pid_ = 0;
  std::optional<int> exit_code_;
};

struct CommandResult {
  int exit_code = 0;
  std::string out;
  std::string err;
};

CommandResult RunCommand(const std::vector<std::string>& command,
                         const ProcessOptions& options = {});

// Looks in KUBEBUILDER_ASSETS, then in PATH.
std::optional<std::filesystem::path> FindTool(std::string_view name);

// A loopback port that is free now, and that no test has lately been given. It lies below the
// range that outgoing connections draw from, so it stays free while a server restarts.
int FreePort();

}  // namespace nsctl::test
