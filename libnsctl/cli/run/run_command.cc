// `nsctl run`: the controller as a daemon.
#include <csignal>

#include "../commands.h"
#include "../output.h"
#include "../stop_signal.h"
#include "log.h"
#include "metrics_server.h"
#include "nsctl/controller.h"
#include "reporter.h"

namespace nsctl::cli {
namespace {

class RunCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {.name = "run",
            .summary = "Empty and finalize terminating namespaces until stopped",
            .has_json_output = false,
            .settings = kForRun};
  }

  ExitCode Run(const Invocation& invocation) override {
    const Settings& settings = invocation.settings;
    CatchStopSignals();
    // The work goes on when the log's reader has gone.
    std::signal(SIGPIPE, SIG_IGN);
    Log log(settings.log_format, settings.log_level);

    Observer no_metrics;
    std::unique_ptr<Metrics> metrics;
    std::unique_ptr<MetricsServer> server;
    if (const auto address = ParseBindAddress(settings.metrics_bind_address)) {
      metrics = Metrics::Create(settings.controller, log);
      auto started = MetricsServer::Start(*address, *metrics);
      if (!started.ok()) return Fail(started.status());
      server = *std::move(started);
    }

    Reporter reporter(log, metrics ? *metrics : no_metrics, RequestStop);
    const auto controller = Controller::Start(invocation.cluster, settings.controller, &reporter);
    if (!controller.ok()) return Fail(controller.status(), ExitCode::kUsage);
    boost::json::object facts = {{"version", NSCTL_VERSION}, {"server", invocation.cluster.server}};
    if (server) facts["metrics_port"] = server->port();
    log.Write(LogLevel::kInfo, "started", facts);

    WaitForStopRequest();
    (*controller)->Stop();
    return (*controller)->Wait().ok() ? ExitCode::kSuccess : ExitCode::kFailure;
  }
};

}  // namespace

std::unique_ptr<Command> MakeRunCommand() { return std::make_unique<RunCommand>(); }

}  // namespace nsctl::cli
