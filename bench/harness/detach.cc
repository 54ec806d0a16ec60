#include "harness/detach.h"

#include <map>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "common/fields.h"
#include "common/request.h"
#include "fmt/format.h"
#include "fmt/ranges.h"

namespace nsctl::bench {
namespace {

using KindAndName = std::pair<std::string, std::string>;

bool IsPassingHelmHook(const Manifest& manifest) {
  const std::string hook = StringAt(manifest.body, "/metadata/annotations/helm.sh~1hook");
  const std::string policy =
      StringAt(manifest.body, "/metadata/annotations/helm.sh~1hook-delete-policy");
  return !hook.empty() &&
         (!absl::StrContains(hook, "install") || absl::StrContains(policy, "hook-succeeded"));
}

bool IsPassingArgoHook(const Manifest& manifest) {
  const std::string hook =
      StringAt(manifest.body, "/metadata/annotations/argocd.argoproj.io~1hook");
  const std::string policy =
      StringAt(manifest.body, "/metadata/annotations/argocd.argoproj.io~1hook-delete-policy");
  if (hook.empty()) return false;
  const bool runs_in_a_good_sync = absl::StrContains(hook, "Sync") && hook != "SyncFail";
  return !runs_in_a_good_sync || absl::StrContains(policy, "HookSucceeded");
}

bool IsLocalConfig(const Manifest& manifest) {
  return StringAt(manifest.body, "/metadata/annotations/config.kubernetes.io~1local-config") ==
         "true";
}

// `makers` are the shape's workloads, its pods, and its Services that get endpoints.
bool IsMadeAgain(const Manifest& manifest, const std::set<KindAndName>& makers) {
  if (manifest.Is("", "ConfigMap")) return manifest.name == "kube-root-ca.crt";
  if (manifest.Is("", "Endpoints")) return makers.contains({"Service", manifest.name});
  // A Deployment does not make its earlier revisions again.
  if (manifest.Is("apps", "ReplicaSet") && CountAt(manifest.body, "/spec/replicas", 1) == 0)
    return false;
  return std::ranges::any_of(
      ItemsAt(manifest.body, "/metadata/ownerReferences"), [&](const boost::json::value& owner) {
        // Of what a pod owns, only the claims of its ephemeral volumes come again.
        if (StringAt(owner, "/kind") == "Pod" && !manifest.Is("", "PersistentVolumeClaim"))
          return false;
        return IsTrueAt(owner, "/controller") &&
               makers.contains({StringAt(owner, "/kind"), StringAt(owner, "/name")});
      });
}

template <typename Predicate>
void EraseItemsIf(boost::json::value& value, std::string_view pointer, const Predicate& unwanted) {
  boost::json::value* found = FieldAt(value, pointer);
  if (found == nullptr || !found->is_array()) return;
  boost::json::array& items = found->get_array();
  items.erase(std::remove_if(items.begin(), items.end(), unwanted), items.end());
}

template <typename Visitor>
void ForEachItem(boost::json::value& value, std::string_view pointer, const Visitor& visit) {
  if (boost::json::value* found = FieldAt(value, pointer); found != nullptr && found->is_array())
    std::ranges::for_each(found->get_array(), visit);
}

void EraseClusterAnnotations(boost::json::value& body) {
  boost::json::value* annotations = FieldAt(body, "/metadata/annotations");
  if (annotations == nullptr || !annotations->is_object()) return;
  boost::json::object kept;
  for (const auto& annotation : annotations->get_object()) {
    const auto begins = [&](std::string_view prefix) {
      return std::string_view(annotation.key()).starts_with(prefix);
    };
    if (std::ranges::none_of(
            std::initializer_list<std::string_view>{
                "pv.kubernetes.io/", "volume.kubernetes.io/",
                "volume.beta.kubernetes.io/storage-provisioner", "deployment.kubernetes.io/",
                "deprecated.daemonset.", "endpoints.kubernetes.io/", "control-plane.alpha.",
                "kubernetes.io/service-account.uid", "batch.kubernetes.io/",
                "kubectl.kubernetes.io/last-applied-configuration"},
            begins)) {
      kept.insert(annotation);
    }
  }
  *annotations = std::move(kept);
}

void EraseJobLabels(boost::json::value& body, std::string_view labels) {
  EraseFields(body, labels,
              {"controller-uid", "batch.kubernetes.io/controller-uid", "job-name",
               "batch.kubernetes.io/job-name"});
}

void DetachPod(boost::json::value& pod) {
  EraseFields(pod, "/spec",
              {"nodeName", "priority", "preemptionPolicy", "overhead", "ephemeralContainers"});
  EraseFields(pod, "/metadata/labels",
              {"topology.kubernetes.io/zone", "topology.kubernetes.io/region"});
  EraseJobLabels(pod, "/metadata/labels");
  // That is how a DaemonSet pins a pod to its node.
  constexpr std::string_view kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
  if (FieldAt(pod, fmt::format("/spec/affinity/nodeAffinity/{}/nodeSelectorTerms/0/matchFields",
                               kRequired)) != nullptr) {
    EraseFields(pod, "/spec/affinity/nodeAffinity", {kRequired});
  }
  const auto is_token = [](const boost::json::value& volume) {
    return StringAt(volume, "/name").starts_with("kube-api-access-");
  };
  EraseItemsIf(pod, "/spec/volumes", is_token);
  for (const char* containers : {"/spec/containers", "/spec/initContainers"}) {
    ForEachItem(pod, containers, [&](boost::json::value& container) {
      EraseItemsIf(container, "/volumeMounts", is_token);
    });
  }
}

void DetachService(boost::json::value& service) {
  if (StringAt(service, "/spec/clusterIP") != "None") EraseFields(service, "/spec", {"clusterIP"});
  EraseFields(service, "/spec",
              {"clusterIPs", "ipFamilies", "externalIPs", "loadBalancerIP", "healthCheckNodePort"});
  ForEachItem(service, "/spec/ports",
              [](boost::json::value& port) { EraseFields(port, "", {"nodePort"}); });
}

void DetachByKind(Manifest& manifest) {
  boost::json::value& body = manifest.body;
  if (manifest.Is("", "Pod")) {
    DetachPod(body);
  } else if (manifest.Is("", "Service")) {
    DetachService(body);
  } else if (manifest.Is("", "PersistentVolumeClaim")) {
    // A copy would bind that volume, and deleting the copy could delete its data.
    EraseFields(body, "/spec", {"volumeName"});
  } else if (manifest.Is("", "ServiceAccount")) {
    EraseFields(body, "", {"secrets"});
  } else if (manifest.Is("", "Secret")) {
    if (StringAt(body, "/type") == "kubernetes.io/service-account-token")
      EraseFields(body, "", {"data"});
  } else if (manifest.Is("", "Endpoints")) {
    // They would send traffic to the original's pods.
    EraseFields(body, "", {"subsets"});
  } else if (manifest.Is("discovery.k8s.io", "EndpointSlice")) {
    body.as_object()["endpoints"].emplace_array();
  } else if (manifest.Is("coordination.k8s.io", "Lease")) {
    EraseFields(body, "/spec", {"holderIdentity", "acquireTime", "renewTime", "leaseTransitions"});
  } else if (manifest.Is("batch", "Job") && !IsTrueAt(body, "/spec/manualSelector")) {
    EraseFields(body, "/spec", {"selector"});
    EraseJobLabels(body, "/metadata/labels");
    EraseJobLabels(body, "/spec/template/metadata/labels");
  } else if (manifest.IsEvent()) {
    for (const char* about : {"/involvedObject", "/regarding", "/related"})
      EraseFields(body, about, {"uid", "resourceVersion"});
  }
}

bool IsClustersOwnFinalizer(const std::string& finalizer) {
  return finalizer == "orphan" || finalizer == "foregroundDeletion" ||
         finalizer.starts_with("kubernetes.io/") || finalizer.starts_with("batch.kubernetes.io/");
}

}  // namespace

void DropWhatIsNotCreated(std::vector<Manifest>& manifests, std::vector<std::string>& notes) {
  std::set<KindAndName> makers;
  for (const Manifest& manifest : manifests) {
    if (manifest.IsWorkload() || manifest.Is("", "Pod") || manifest.GetsEndpoints())
      makers.emplace(manifest.kind, manifest.name);
  }
  const auto drop = [&](std::string_view cause, const auto& applies) {
    KindCounts kinds;
    std::erase_if(manifests, [&](const Manifest& manifest) {
      return applies(manifest) && ++kinds[manifest.kind] > 0;
    });
    if (!kinds.empty())
      notes.push_back(fmt::format("left out as {}: {}", cause, DescribeKinds(kinds)));
  };
  drop("Helm hooks that do not stay", IsPassingHelmHook);
  drop("Argo CD hooks that do not stay", IsPassingArgoHook);
  drop("local config", IsLocalConfig);
  drop("made again by controllers",
       [&](const Manifest& each) { return IsMadeAgain(each, makers); });
  drop("stored nowhere", [](const Manifest& each) { return each.Group() == "metrics.k8s.io"; });
}

void NoteWhatCopiesLose(const std::vector<Manifest>& manifests, std::vector<std::string>& notes) {
  std::set<std::string> namespaces;
  KindCounts finished;
  KindCounts owned;
  for (const Manifest& manifest : manifests) {
    namespaces.insert(StringAt(manifest.body, "/metadata/namespace"));
    const std::string phase = StringAt(manifest.body, "/status/phase");
    if (manifest.Is("", "Pod") && (phase == "Succeeded" || phase == "Failed")) ++finished["Pod"];
    const auto is_operators = [](const boost::json::value& owner) {
      const Manifest type{.api_version = StringAt(owner, "/apiVersion")};
      return IsTrueAt(owner, "/controller") && !type.IsBuiltIn();
    };
    if (std::ranges::any_of(ItemsAt(manifest.body, "/metadata/ownerReferences"), is_operators))
      ++owned[manifest.kind];
  }
  namespaces.erase("");
  if (namespaces.size() > 1) {
    notes.push_back(fmt::format("the objects of {} namespaces are put into one: {}",
                                namespaces.size(), fmt::join(namespaces, ", ")));
  }
  if (!finished.empty())
    notes.push_back("had finished, but will run again: " + DescribeKinds(finished));
  if (!owned.empty())
    notes.push_back("made by an operator, but copied with no owner: " + DescribeKinds(owned));
}

std::vector<std::string> Detach(Manifest& manifest) {
  boost::json::value& body = manifest.body;
  std::vector<std::string> finalizers;
  for (const boost::json::value& entry : ItemsAt(body, "/metadata/finalizers")) {
    const std::string finalizer = StringAt(entry, "");
    if (!finalizer.empty() && !IsClustersOwnFinalizer(finalizer)) finalizers.push_back(finalizer);
  }
  EraseFields(body, "", {"status"});
  EraseFields(body, "/metadata",
              {"namespace", "uid", "resourceVersion", "selfLink", "generation", "creationTimestamp",
               "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields",
               "ownerReferences", "finalizers"});
  EraseClusterAnnotations(body);
  DetachByKind(manifest);
  return finalizers;
}

}  // namespace nsctl::bench
