#include "help.h"

#include <algorithm>
#include <array>
#include <map>

namespace nsctl::cli {

std::string_view ExamplesOf(std::string_view command) {
  static const std::map<std::string_view, std::string_view> examples = {
      {"",
       "  nsctl explain                   # what blocks the terminating namespaces?\n"
       "  nsctl delete shop --dry-run     # what would go?\n"
       "  nsctl delete shop --drain       # let its operators clean up, then delete it\n"
       "  nsctl run                       # be the namespace controller\n"},
      {"run",
       "  nsctl run --leader-elect --metrics-bind-address=:8080\n"
       "  nsctl run --observe --metrics-bind-address=:8080   # measure; write nothing\n"
       "  nsctl run --test-cluster --print-ready --exit-with-stdin   # under envtest\n"},
      {"delete",
       "  nsctl delete shop --dry-run\n"
       "  nsctl delete shop --drain       # if an operator lives in it\n"
       "  nsctl delete -f preview.yaml --now   # do not wait for pods to stop\n"
       "  nsctl delete -l ci --older-than=7d --max=50 --skip-protected -y\n"
       "  kubectl get ns -l ci -o name | nsctl delete - --ignore-not-found\n"},
      {"explain",
       "  nsctl explain                   # every terminating namespace, by cause\n"
       "  nsctl explain shop\n"
       "  nsctl explain -l team=web --detail\n"},
      {"unstick",
       "  nsctl unstick shop --finalizer=example.com/backup      # prints the plan\n"
       "  nsctl unstick --all --node=worker-3 --yes\n"},
      {"orphans",
       "  nsctl orphans\n"
       "  nsctl orphans --delete --yes\n"},
      {"check", "  nsctl check --leader-elect\n"},
      {"bench",
       "  helm template ./shop --include-crds | nsctl bench --shape=-\n"
       "  nsctl bench --shape=shop.yaml -o json > baseline.json\n"
       "  nsctl bench --shape=shop.yaml --baseline=baseline.json\n"
       "  nsctl bench --shape=shop.yaml --config=old.yaml --config=new.yaml\n"
       "  nsctl bench --shape=shop.yaml --tune --qps=200 > nsctl.yaml\n"
       "  nsctl bench --shape=shop.yaml --live --yes --namespaces=10 -o json > live.json\n"
       "  nsctl bench --shape=shop.yaml --calibration=live.json --namespaces=1000\n"},
      {"fence",
       "  nsctl fence --apply\n"
       "  nsctl fence > fence.yaml        # to install it by other means\n"},
      {"config", "  nsctl config --qps=200 > nsctl.yaml\n"},
      {"completion", "  source <(nsctl completion bash)\n"},
  };
  const auto found = examples.find(command);
  return found == examples.end() ? "" : found->second;
}

bool IsTuningFlag(std::string_view flag) {
  constexpr auto kEveryday = std::to_array<std::string_view>({"--hold",
                                                              "--order",
                                                              "--before-pods",
                                                              "--clear-early",
                                                              "--disposable-selector",
                                                              "--act-as-stock",
                                                              "--namespace-selector",
                                                              "--test-cluster",
                                                              "--remove-late-objects",
                                                              "--guard-reused-names",
                                                              "--protected-namespaces",
                                                              "--stock-user",
                                                              "--fenced-groups",
                                                              "--request-timeout",
                                                              "--stateless-groups",
                                                              "--observe",
                                                              "--leader-elect",
                                                              "--metrics-bind-address",
                                                              "--log-format",
                                                              "--log-level"});
  return std::ranges::count(kEveryday, flag) == 0;
}

}  // namespace nsctl::cli
