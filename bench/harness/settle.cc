#include "harness/settle.h"

#include <algorithm>

#include "common/fields.h"
#include "fmt/format.h"

namespace nsctl::bench {
namespace {

constexpr std::chrono::milliseconds kSettlePoll(250);

// The manager gives every namespace one.
bool HasRootCertificate(Client& client, const std::string& ns) {
  const std::string path = fmt::format("/api/v1/namespaces/{}/configmaps/kube-root-ca.crt", ns);
  return client.Send(JsonRequest(Method::kGet, path)).ok();
}

std::int64_t CountStartedPods(Client& client, const std::string& ns) {
  Request list = JsonRequest(
      Method::kGet,
      fmt::format(
          "/api/v1/namespaces/{}/pods?resourceVersion=0&fieldSelector=status.phase!%3DPending",
          ns));
  list.accept = kMetadataListAccept;
  const Reply reply = client.Send(list);
  return reply.ok() ? std::ssize(ItemsAt(reply.Json(), "/items")) : 0;
}

}  // namespace

std::string AwaitSettled(Client& client, const std::vector<std::string>& namespaces,
                         const Population& population, Duration timeout) {
  // Nothing would come of waiting on a bare apiserver.
  if (!HasRootCertificate(client, "kube-system") && !HasRootCertificate(client, "default"))
    return "";
  // A namespace may have to wait for a controller to serve all the others.
  const Duration patience =
      std::min<Duration>(timeout, std::chrono::seconds(30) + kSettlePoll * std::ssize(namespaces));
  for (const std::string& ns : namespaces) {
    std::int64_t most = 0;
    for (TimePoint progress_at = client.Now();; client.Pause(kSettlePoll)) {
      const std::int64_t started = population.lasting_pods > 0 ? CountStartedPods(client, ns) : 0;
      if (started >= population.lasting_pods && HasRootCertificate(client, ns)) break;
      if (started > most) progress_at = client.Now();
      most = std::max(most, started);
      if (client.Now() - progress_at > patience) {
        return fmt::format("{} had not come up: {} of its {} pods had started", ns, started,
                           population.lasting_pods);
      }
    }
  }
  // Endpoints and Events follow the pods.
  if (population.lasting_pods > 0) client.Pause(std::chrono::seconds(2));
  return "";
}

}  // namespace nsctl::bench
