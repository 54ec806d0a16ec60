// `nsctl run`: the controller as a daemon.
#include <csignal>

#include "../commands.h"
#include "../output.h"
#include "../stop_signal.h"
#include "log.h"
#include "metrics_server.h"
#include "nsctl/controller.h"
#include "parent_link.h"
#include "reporter.h"

namespace nsctl::cli {
namespace {

class RunCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {.name = "run",
            .summary = "Empty and finalize terminating namespaces until stopped",
            .options = {{"--print-ready", "Print \"ready\" on stdout once it is at work",
                         &print_ready_},
                        {"--exit-with-stdin",
                         "Stop when the pipe on stdin closes, as it does when the parent dies",
                         &exit_with_stdin_}},
            .has_json_output = false,
            .settings = kForRun};
  }

  ExitCode Run(const Invocation& invocation) override {
    const Settings& settings = invocation.settings;
    CatchStopSignals();
    // The work goes on when the log's reader has gone.
    std::signal(SIGPIPE, SIG_IGN);
    Log log(settings.log_format, settings.log_level);

    if (exit_with_stdin_) {
      const absl::Status linked = StopWhenStdinCloses();
      if (!linked.ok()) return Fail(linked, ExitCode::kUsage);
    }

    std::unique_ptr<Metrics> metrics;
    Reporter reporter(log, [&] {
      if (!print_ready_ || !metrics->IsReady()) return;
      print_ready_ = false;
      PrintLine("ready");
    });
    const std::optional<BindAddress> address = ParseBindAddress(settings.metrics_bind_address);
    if (address || print_ready_) metrics = Metrics::Create(settings.controller, &reporter);
    std::unique_ptr<MetricsServer> server;
    if (address) {
      auto started = MetricsServer::Start(*address, *metrics, log);
      if (!started.ok()) return Fail(started.status());
      server = *std::move(started);
    }

    Observer* const observer = metrics ? static_cast<Observer*>(metrics.get()) : &reporter;
    const auto controller = Controller::Start(invocation.cluster, settings.controller, observer);
    if (!controller.ok()) return Fail(controller.status(), ExitCode::kUsage);
    boost::json::object facts = {{"version", NSCTL_VERSION}, {"server", invocation.cluster.server}};
    if (settings.controller.observe) facts["observing"] = true;
    if (server) facts["metrics_port"] = server->port();
    log.Write(LogLevel::kInfo, "started", facts);

    WaitForStopRequest();
    (*controller)->Stop();
    return (*controller)->Wait().ok() ? ExitCode::kSuccess : ExitCode::kFailure;
  }

 private:
  bool print_ready_ = false;
  bool exit_with_stdin_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeRunCommand() { return std::make_unique<RunCommand>(); }

}  // namespace nsctl::cli
