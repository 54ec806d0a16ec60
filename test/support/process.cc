#include "support/process.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <deque>
#include <map>
#include <mutex>
#include <random>
#include <stdexcept>
#include <system_error>

#include "absl/strings/str_split.h"
#include "fmt/format.h"

namespace nsctl::test {
namespace {

// A port stays unbound until its server starts. Meanwhile an abstract socket named after it keeps
// every test program, this one too, from choosing it again.
bool Reserve(std::uint16_t port) {
  constexpr std::size_t kMostHeld = 256;
  static std::mutex mutex;
  static std::deque<int> held;
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(&address.sun_path[1], "nsctl-test-port-{}", port);
  const int claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (bind(claim, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    close(claim);
    return false;
  }
  const std::lock_guard lock(mutex);
  held.push_back(claim);
  if (held.size() > kMostHeld) {
    close(held.front());
    held.pop_front();
  }
  return true;
}

std::optional<std::filesystem::path> FindInFolders(const char* variable, std::string_view name) {
  const char* folders = std::getenv(variable);
  if (folders == nullptr) return std::nullopt;
  for (const absl::string_view folder : absl::StrSplit(folders, ':', absl::SkipEmpty())) {
    auto candidate = std::filesystem::path(std::string(folder)) / name;
    if (access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return std::nullopt;
}

std::vector<std::string> ChildEnvironment(const std::vector<std::string>& changes,
                                          const std::filesystem::path& home) {
  std::map<std::string, std::string> variables;
  const auto apply = [&](const std::string& entry) {
    if (const auto equals = entry.find('='); equals == std::string::npos) {
      variables.erase(entry);
    } else {
      variables[entry.substr(0, equals)] = entry;
    }
  };
  for (char** entry = environ; *entry != nullptr; ++entry) apply(*entry);
  for (const char* name :
       {"KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "HTTPS_PROXY",
        "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"}) {
    apply(name);
  }
  apply("HOME=" + home.string());
  for (const std::string& change : changes) apply(change);

  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (auto& [name, entry] : variables) entries.push_back(std::move(entry));
  return entries;
}

std::vector<char*> NullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

bool Redirect(int descriptor, const std::filesystem::path& file, int flags) {
  const int opened = open(file.c_str(), flags);
  return opened >= 0 && dup2(opened, descriptor) >= 0;
}

}  // namespace

Process::Process(const std::vector<std::string>& command, const ProcessOptions& options)
    : program_(command.at(0)) {
  if (program_.find('/') == std::string::npos) {
    program_ = FindInFolders("PATH", program_).value_or(program_);
  }
  if (access(program_.c_str(), X_OK) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot run " + program_);
  }
  // The child of a threaded program may not allocate, so everything is prepared here.
  std::vector<std::string> arguments = command;
  std::vector<std::string> environment = ChildEnvironment(options.environment, directory_.path());
  const std::vector<char*> argv = NullTerminated(arguments);
  const std::vector<char*> envp = NullTerminated(environment);
  const auto in = directory_.Write("stdin", options.input);
  const auto out = directory_.Write("stdout", "");
  const auto err = directory_.Write("stderr", "");
  const pid_t parent = getpid();

  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot fork");
  if (pid_ > 0) return;

  if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
      Redirect(STDIN_FILENO, in, O_RDONLY) && Redirect(STDOUT_FILENO, out, O_WRONLY) &&
      Redirect(STDERR_FILENO, err, O_WRONLY)) {
    // An inherited socket would keep a stopped mock's port open.
    closefrom(STDERR_FILENO + 1);
    execve(program_.c_str(), argv.data(), envp.data());
  }
  _exit(127);
}

Process::~Process() { Kill(); }

void Process::Reap(int wait_flags) {
  int status = 0;
  if (exit_code_ || TEMP_FAILURE_RETRY(waitpid(pid_, &status, wait_flags)) != pid_) return;
  exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool Process::Running() {
  Reap(WNOHANG);
  return !exit_code_;
}

void Process::Signal(int signal) {
  if (Running()) kill(pid_, signal);
}

void Process::Kill() {
  Signal(SIGKILL);
  Reap(0);
}

int Process::Wait(Duration timeout) {
  if (!WaitFor([this] { return !Running(); }, timeout)) {
    throw std::runtime_error(
        fmt::format("{} did not exit; it wrote:\n{}{}", program_, Stdout(), Stderr()));
  }
  return *exit_code_;
}

std::string Process::Stdout() const { return ReadFile(directory_.path() / "stdout"); }
std::string Process::Stderr() const { return ReadFile(directory_.path() / "stderr"); }

bool Process::WaitForOutput(std::string_view text, Duration timeout) {
  const auto written = [&] { return (Stdout() + Stderr()).find(text) != std::string::npos; };
  return WaitFor([&] { return !Running() || written(); }, timeout) && written();
}

std::int64_t Process::PeakRssBytes() const {
  // getrusage would also count this process's own pages from before the exec.
  constexpr std::string_view kField = "VmHWM:";
  const std::string status = ReadFile(fmt::format("/proc/{}/status", pid_));
  const auto field = status.find(kField);
  if (field == std::string::npos) throw std::runtime_error(program_ + " has ended");
  return std::stoll(status.substr(field + kField.size())) * 1024;
}

Duration Process::CpuTime() const {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(pid_, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    throw std::runtime_error(program_ + " has ended");
  }
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

CommandResult RunCommand(const std::vector<std::string>& command, const ProcessOptions& options) {
  Process process(command, options);
  const int exit_code = process.Wait();
  return {exit_code, process.Stdout(), process.Stderr()};
}

std::optional<std::filesystem::path> FindTool(std::string_view name) {
  if (auto path = FindInFolders("KUBEBUILDER_ASSETS", name)) return path;
  return FindInFolders("PATH", name);
}

int FreePort() {
  std::random_device random;
  std::uniform_int_distribution<std::uint16_t> ports(12000, 32000);
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::uint16_t port = ports(random);
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool bound =
        bind(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    close(probe);
    if (bound && Reserve(port)) return port;
  }
  throw std::runtime_error("no free port on 127.0.0.1");
}

}  // namespace nsctl::test
