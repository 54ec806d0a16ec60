#include <cstdio>
#include <utility>

#include "arguments.h"
#include "bind_address.h"
#include "output.h"

namespace nsctl::cli {
namespace {

// The command's defaults, then the config file, then the flags.
absl::StatusOr<Settings> LoadSettings(const Arguments& arguments) {
  Settings settings = arguments.defaults;
  SettingsLoader loader(settings);
  absl::Status status;
  if (!arguments.config_file.empty()) status = loader.ReadFile(arguments.config_file);
  if (status.ok()) status = loader.ReadFlags(arguments.overrides);
  if (status.ok()) status = loader.Check();
  if (!status.ok()) return status;
  const std::string& address = settings.metrics_bind_address;
  if (!address.empty() && !ParseBindAddress(address)) {
    return loader.Blame("metrics.bind_address must be IP:PORT or :PORT");
  }
  return settings;
}

ExitCode Execute(const Arguments& arguments) {
  Invocation invocation{.kubeconfig = arguments.kubeconfig,
                        .config_file = arguments.config_file,
                        .json = arguments.output == "json" || arguments.output == "yaml",
                        .names_only = arguments.output == "name"};
  if (arguments.output == "yaml") PrintDocumentsAsYaml();

  absl::StatusOr<Settings> settings = LoadSettings(arguments);
  if (!settings.ok()) return Fail(settings.status(), ExitCode::kUsage);
  invocation.settings = *std::move(settings);

  if (arguments.uses_cluster && arguments.command->NeedsCluster()) {
    absl::StatusOr<ClusterConfig> cluster = LoadKubeconfig(arguments.kubeconfig);
    if (!cluster.ok()) return Fail(cluster.status(), ExitCode::kUsage);
    invocation.cluster = *std::move(cluster);
    arguments.login.Override(invocation.cluster);
  }

  const ExitCode code = arguments.command->Run(invocation);
  if (std::ferror(stdout) != 0) return Fail("cannot write to standard output");
  return code;
}

}  // namespace
}  // namespace nsctl::cli

int main(int argc, char** argv) {
  const auto parsed = nsctl::cli::ParseArguments(argc, argv);
  if (const auto* code = std::get_if<nsctl::cli::ExitCode>(&parsed)) return static_cast<int>(*code);
  return static_cast<int>(nsctl::cli::Execute(std::get<nsctl::cli::Arguments>(parsed)));
}
