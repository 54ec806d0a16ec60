#include "harness/settle.h"

#include <algorithm>

#include "common/fields.h"
#include "fmt/format.h"
#include "harness/probe.h"

namespace nsctl::bench {
namespace {

constexpr std::chrono::milliseconds kSettlePoll(250);

// The manager gives every namespace one.
bool HasRootCertificate(Client& client, const std::string& ns) {
  const std::string path = fmt::format("/api/v1/namespaces/{}/configmaps/kube-root-ca.crt", ns);
  return client.Send(JsonRequest(Method::kGet, path)).ok();
}

struct PodCounts {
  std::int64_t started = 0;
  // No node can take these.
  std::int64_t unschedulable = 0;

  std::int64_t settled() const { return started + unschedulable; }
};

bool IsUnschedulable(const boost::json::value& pod) {
  return std::ranges::any_of(ItemsAt(pod, "/status/conditions"), [](const auto& condition) {
    return StringAt(condition, "/type") == "PodScheduled" &&
           StringAt(condition, "/reason") == "Unschedulable";
  });
}

// Where there is no node there may be no scheduler either, to mark a pod as unschedulable.
PodCounts CountPods(Client& client, const std::string& ns, bool has_no_node) {
  const Reply reply = client.Send(
      JsonRequest(Method::kGet, fmt::format("/api/v1/namespaces/{}/pods?resourceVersion=0", ns)));
  PodCounts counts;
  if (!reply.ok()) return counts;
  const boost::json::value list = reply.Json();
  for (const boost::json::value& pod : ItemsAt(list, "/items")) {
    const std::string phase = StringAt(pod, "/status/phase");
    if (!phase.empty() && phase != "Pending") {
      ++counts.started;
    } else if (has_no_node || IsUnschedulable(pod)) {
      ++counts.unschedulable;
    }
  }
  return counts;
}

}  // namespace

std::string AwaitSettled(Client& client, const std::vector<std::string>& namespaces,
                         const Population& population, Duration timeout, Progress& progress) {
  // Nothing would come of waiting on a bare apiserver.
  if (!HasRootCertificate(client, "kube-system") && !HasRootCertificate(client, "default"))
    return "";
  // A namespace may have to wait for a controller to serve all the others.
  const Duration patience =
      std::min<Duration>(timeout, std::chrono::seconds(30) + kSettlePoll * std::ssize(namespaces));
  const bool has_no_node = CountNodes(client) == 0;
  progress.Begin("waiting for the cluster's controllers to fill them");
  std::int64_t unschedulable = 0;
  for (std::size_t done = 0; done < namespaces.size(); ++done) {
    const std::string& ns = namespaces[done];
    PodCounts pods;
    std::int64_t most = 0;
    for (TimePoint progress_at = client.Now();; client.Pause(kSettlePoll)) {
      if (population.lasting_pods > 0) pods = CountPods(client, ns, has_no_node);
      const bool has_pods = pods.settled() >= population.lasting_pods;
      const std::string lack = has_pods ? "it has no kube-root-ca.crt"
                                        : fmt::format("{} of its {} pods have started",
                                                      pods.started, population.lasting_pods);
      if (has_pods && HasRootCertificate(client, ns)) break;
      progress.Update(fmt::format("{} of {} namespaces have come up; waiting for {}: {}", done,
                                  namespaces.size(), ns, lack));
      if (pods.settled() > most) progress_at = client.Now();
      most = std::max(most, pods.settled());
      if (client.Now() - progress_at > patience)
        return fmt::format("{} did not come up: {}", ns, lack);
    }
    unschedulable += pods.unschedulable;
    progress.Update(fmt::format("{} of {} namespaces have come up", done + 1, namespaces.size()));
  }
  // Endpoints and Events follow the pods.
  if (population.lasting_pods > 0) client.Pause(std::chrono::seconds(2));
  if (unschedulable == 0) return "";
  return fmt::format("no node could take {} of its pods, so they needed no time to stop",
                     unschedulable);
}

}  // namespace nsctl::bench
