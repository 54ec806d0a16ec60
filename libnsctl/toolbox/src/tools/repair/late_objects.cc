#include "tools/repair/late_objects.h"

#include "engine/namespace_informer.h"
#include "engine/orphans/late_objects.h"
#include "kube/admission_rule.h"
#include "tools/admission_rules.h"
#include "tools/namespaces.h"

namespace nsctl::tools {
namespace {

constexpr Duration kLongestLateCheck = std::chrono::minutes(5);

// Tells the scans of the lives that their names have meanwhile.
struct NameFollower final : controller::NamespaceInformer::Listener {
  explicit NameFollower(controller::LateObjects& its_scans) : scans(its_scans) {}
  void OnRemoved(const NamespaceRef& ns, const kube::NamespaceState&) override {
    scans.OnRemoved(ns);
  }
  void OnGap() override { scans.OnGap(); }
  void OnListed(const std::set<std::string>&, controller::NamespaceInformer::Occasion) override {
    scans.OnListed();
  }

  controller::LateObjects& scans;
};

struct OrphanCollector final : Observer {
  void OnOrphansFound(const OrphansFound& event) override { found.push_back(event); }

  std::vector<OrphansFound> found;
};

}  // namespace

Task<bool> MayStallCreates(TaskClient& client) {
  bool covered = false;
  const kube::ItemSink scan = [&covered](const kube::ObjectMeta&, std::string_view json) {
    const Json configuration = ParseJson(json);
    for (const Json& webhook : ItemsAt(configuration, "/webhooks")) {
      covered = covered || kube::CoversNamespaced(ItemsAt(webhook, "/rules"), "CREATE");
    }
  };
  for (const char* kind : kWebhookConfigurations) {
    const kube::ListQuery query{.path = kAdmissionApi + std::string(kind), .metadata_only = false};
    const absl::Status listed = co_await client.List(query, scan);
    if (covered) co_return true;
    if (listed.ok()) continue;
    // A server that says that it has no such API has no webhooks.
    const absl::StatusOr<Json> api = co_await client.Get(query.path);
    if (!kube::SaysPathIsNotServed(api.status())) co_return true;
  }
  co_return false;
}

Task<absl::StatusOr<std::vector<OrphansFound>>> RemoveLateObjects(
    TaskClient& client, const std::vector<NamespaceRef>& namespaces,
    const ControllerConfig& config) {
  for (const NamespaceRef& ns : namespaces) {
    if (absl::Status valid = ValidateNamespaceName(ns.name); !valid.ok()) co_return valid;
  }
  OrphanCollector collector;
  const Duration delay = controller::LateObjects::DelayUnder(config);
  if (namespaces.empty() || delay == Duration::zero()) co_return collector.found;

  std::mt19937_64 random(config.random_seed.value_or(0));
  controller::Context context{config, client.clock(), client.api(), collector, random};
  controller::DiscoveryCache discovery(context);
  policy::Planner planner({.objects_per_request = config.sweep.objects_per_request,
                           .request_timeout = config.client.request_timeout});
  controller::Impersonator impersonator(client.api(), collector, config);
  Bell ended(client.clock());
  bool finished = false;
  controller::LateObjects scans(context, discovery, planner, impersonator, [&] {
    finished = true;
    ended.Ring();
  });
  NameFollower follower(scans);
  controller::NamespaceInformer informer(context);
  const Handle listening = informer.Listen(follower);
  for (const NamespaceRef& ns : namespaces) scans.Add(ns, /*proven_empty=*/true, std::nullopt);
  co_await ended.WaitFor(delay + kLongestLateCheck);
  if (!finished) co_return absl::DeadlineExceededError("the scan for late objects did not finish");
  co_return collector.found;
}

}  // namespace nsctl::tools
