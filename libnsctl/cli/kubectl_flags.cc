#include "kubectl_flags.h"

#include <algorithm>
#include <array>

namespace nsctl::cli {
namespace {

struct KubectlFlags {
  std::array<std::string_view, 12> names;
  std::string_view advice;
};

constexpr auto kKubectlFlags = std::to_array<KubectlFlags>({
    {{"--force", "--grace-period"},
     "pass --now to give pods one second; if a namespace is stuck, `nsctl explain` says why"},
    {{"--all", "-A", "--all-namespaces"}, "choose namespaces by name, or by label with -l"},
    {{"--cascade"}, "leave it out, since a namespace's content always goes with it"},
    {{"-n", "--namespace"}, "give the namespace as an argument: nsctl delete NAME"},
    {{"--field-selector"},
     "pipe the names in: kubectl get ns --field-selector=... -o name | nsctl delete -"},
    {{"-k", "--kustomize"}, "render it first: kubectl kustomize FOLDER | nsctl delete -f -"},
    {{"-R", "--recursive"}, "give -f for each folder"},
    {{"-i", "--interactive"}, "look first with --dry-run; deleting by -l asks anyway"},
    {{"--raw"}, "give the namespace's name"},
    {{"-v", "--v", "--vmodule"}, "pass --log-level=debug to see each request"},
    {{"-s", "--server", "--cluster", "--user", "--username", "--password",
      "--certificate-authority", "--client-certificate", "--client-key",
      "--insecure-skip-tls-verify", "--tls-server-name"},
     "put it in a kubeconfig, and choose that with --kubeconfig or --context"},
    {{"--cache-dir", "--disable-compression", "--match-server-version", "--warnings-as-errors",
      "--profile", "--profile-output", "--log-flush-frequency", "--kuberc"},
     "leave it out"},
});

}  // namespace

std::optional<std::string_view> InPlaceOfKubectlFlag(std::string_view flag) {
  for (const KubectlFlags& flags : kKubectlFlags) {
    if (std::ranges::count(flags.names, flag) > 0) return flags.advice;
  }
  return std::nullopt;
}

}  // namespace nsctl::cli
