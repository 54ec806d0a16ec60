#include <cstdio>
#include <utility>

#include "arguments.h"
#include "bind_address.h"
#include "output.h"

namespace nsctl::cli {
namespace {

absl::Status CheckBindAddress(const Settings& settings) {
  const std::string& address = settings.metrics_bind_address;
  if (address.empty() || ParseBindAddress(address)) return absl::OkStatus();
  return absl::InvalidArgumentError("metrics.bind_address must be IP:PORT or :PORT");
}

void OverrideLogin(const Arguments& arguments, ClusterConfig& cluster) {
  if (!arguments.token.empty()) {
    cluster.bearer_token = arguments.token;
    cluster.bearer_token_file.clear();
    // The server would go by the certificate, and ignore the token.
    cluster.client_certificate_pem.clear();
    cluster.client_key_pem.clear();
  }
  if (!arguments.as.user.empty()) cluster.impersonate.user = arguments.as.user;
  if (!arguments.as.uid.empty()) cluster.impersonate.uid = arguments.as.uid;
  if (!arguments.as.groups.empty()) cluster.impersonate.groups = arguments.as.groups;
}

ExitCode Execute(const Arguments& arguments, std::span<char*> argv) {
  const std::vector<std::filesystem::path>& files = arguments.config_files;
  Invocation invocation{.kubeconfig = arguments.kubeconfig,
                        .config_file = files.empty() ? "" : files.front(),
                        .json = arguments.output == "json" || arguments.output == "yaml",
                        .names_only = arguments.output == "name",
                        .argv = argv};
  if (arguments.output == "yaml") PrintDocumentsAsYaml();

  SettingFlags flags = arguments.settings;
  arguments.command->TakeSettingFlags(flags);
  absl::StatusOr<Settings> settings = LoadSettings(invocation.config_file, flags, CheckBindAddress);
  if (!settings.ok()) return Fail(settings.status(), ExitCode::kUsage);
  invocation.settings = *std::move(settings);
  for (std::size_t i = 1; i < files.size(); ++i) {
    settings = LoadSettings(files[i], flags, CheckBindAddress);
    if (!settings.ok()) return Fail(settings.status(), ExitCode::kUsage);
    invocation.further_configs.emplace_back(files[i], *std::move(settings));
  }

  if (arguments.uses_cluster && arguments.command->NeedsCluster()) {
    absl::StatusOr<ClusterConfig> cluster = LoadKubeconfig(arguments.kubeconfig);
    if (!cluster.ok()) return Fail(cluster.status(), ExitCode::kUsage);
    invocation.cluster = *std::move(cluster);
    OverrideLogin(arguments, invocation.cluster);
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
  return static_cast<int>(
      nsctl::cli::Execute(std::get<nsctl::cli::Arguments>(parsed), std::span(argv, argc)));
}
