#include <cstdio>
#include <utility>

#include "arguments.h"
#include "config_file.h"
#include "output.h"

namespace nsctl::cli {
namespace {

ExitCode Execute(const Arguments& arguments) {
  Invocation invocation{.kubeconfig = arguments.kubeconfig,
                        .config_file = arguments.config_file,
                        .json = arguments.output == "json" || arguments.output == "yaml",
                        .names_only = arguments.output == "name"};
  if (arguments.output == "yaml") PrintDocumentsAsYaml();

  absl::StatusOr<Settings> settings = LoadSettings(arguments.config_file, arguments.overrides);
  if (!settings.ok()) return Fail(settings.status(), ExitCode::kUsage);
  invocation.settings = *std::move(settings);

  if (arguments.uses_cluster) {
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
