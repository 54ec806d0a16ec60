// Serves the fake apiserver on loopback until SIGINT or SIGTERM.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "nsctl/controller.h"
#include "nsctl/fake/http_server.h"
#include "nsctl/text.h"

namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

int Fail(int exit_code, std::string_view message) {
  fmt::print(stderr, "fakeapiserver: {}\n", nsctl::text::Printable(message));
  return exit_code;
}

// An existing file is replaced only if this program wrote it, so that a slip
// cannot cost anyone their real kubeconfig.
absl::Status WriteKubeconfig(const std::string& path, const std::string& text) {
  std::string first_line;
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored) &&
      std::getline(std::ifstream(path), first_line) && !text.starts_with(first_line + "\n")) {
    return absl::AlreadyExistsError("it exists, and fakeapiserver did not write it");
  }
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  struct stat info {};
  // It holds a token, and the file may be older than this run.
  const bool written = file >= 0 && ::fstat(file, &info) == 0 &&
                       (!S_ISREG(info.st_mode) || ::fchmod(file, 0600) == 0) &&
                       ::write(file, text.data(), text.size()) == std::ssize(text);
  const int cause = errno;
  if (file >= 0) ::close(file);
  return written ? absl::OkStatus() : absl::UnknownError(std::generic_category().message(cause));
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, nsctl::fake::CostConfig> costs = {
      {"free", {}},
      {"two-core", nsctl::fake::TwoCoreLoopbackCost()},
      {"one-core", nsctl::fake::OneCoreMasterCost()}};
  std::string kubeconfig;
  std::string cost = "free";
  int e2e_namespaces = 0;
  bool plain_http = false;
  bool with_controller = false;
  nsctl::fake::ListenConfig listen;

  CLI::App app("A fake Kubernetes apiserver on 127.0.0.1.", "fakeapiserver");
  app.add_option("--write-kubeconfig", kubeconfig, "Where to write a kubeconfig for it")
      ->required();
  app.add_option("--port", listen.port, "Port to listen on; by default a free one");
  app.add_flag("--plain-http", plain_http, "Serve HTTP, with no authentication");
  app.add_flag("--controller", with_controller, "Run nsctl inside, so that deleted namespaces go");
  app.add_option("--cost", cost, "What requests cost")
      ->check(CLI::IsMember(costs))
      ->capture_default_str();
  app.add_option("--e2e-namespaces", e2e_namespaces,
                 "Start with this many, named e2e-0, e2e-1, ...")
      ->check(CLI::Range(0, 1'000'000));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return error.get_exit_code() == 0 ? app.exit(error) : Fail(kBadUsage, error.what());
  }
  listen.tls = !plain_http;

  // Blocked before the server's thread starts, so that only sigwait sees them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);

  const auto server = nsctl::fake::HttpServer::Start({.cost = costs.at(cost)}, listen);
  if (!server.ok()) return Fail(kFailed, std::string(server.status().message()));
  absl::Status filled;
  (*server)->With([&](nsctl::fake::ApiServer& api) {
    for (int i = 0; i < e2e_namespaces; ++i)
      filled.Update(api.CreateE2eNamespace(fmt::format("e2e-{}", i)));
  });
  if (!filled.ok()) return Fail(kFailed, std::string(filled.message()));
  if (const absl::Status written = WriteKubeconfig(kubeconfig, (*server)->Kubeconfig());
      !written.ok()) {
    return Fail(kFailed,
                fmt::format("cannot write {}: {}", kubeconfig, std::string(written.message())));
  }
  absl::Status started;
  std::unique_ptr<nsctl::Controller> controller;
  (*server)->With([&](nsctl::fake::ApiServer& api) {
    if (!with_controller) return;
    // There is one apiserver, and no other controller.
    auto result = nsctl::Controller::Start(api.Connect({.name = "nsctl"}),
                                           {.hold = {}, .guard_reused_names = false});
    started = result.status();
    if (result.ok()) controller = *std::move(result);
  });
  if (!started.ok()) return Fail(kFailed, std::string(started.message()));
  fmt::print("serving on {}\n", (*server)->cluster().server);
  std::fflush(stdout);

  int received = 0;
  sigwait(&stop_signals, &received);
  (*server)->With([&](nsctl::fake::ApiServer&) { controller.reset(); });
  return 0;
}
