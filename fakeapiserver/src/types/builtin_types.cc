#include "absl/strings/str_split.h"
#include "types/catalog.h"

namespace nsctl::fake {
namespace {

enum Trait : unsigned {
  kHasStatus = 1,
  kClusterScoped = 2,
  kCreateOnly = 4,
  kNoDeleteCollection = 8,
};

struct BuiltinRow {
  const char* group;
  const char* version;
  const char* plural;
  const char* kind;
  // With commas between them.
  const char* short_names = "";
  unsigned traits = 0;
};

// Every namespaced type, and the cluster-scoped ones that deletion involves.
constexpr BuiltinRow kBuiltinRows[] = {
    {"", "v1", "bindings", "Binding", "", kCreateOnly},
    {"", "v1", "configmaps", "ConfigMap", "cm"},
    {"", "v1", "endpoints", "Endpoints", "ep"},
    {"", "v1", "events", "Event", "ev"},
    {"", "v1", "limitranges", "LimitRange", "limits"},
    {"", "v1", "namespaces", "Namespace", "ns", kHasStatus | kClusterScoped | kNoDeleteCollection},
    {"", "v1", "nodes", "Node", "no", kHasStatus | kClusterScoped},
    {"", "v1", "persistentvolumeclaims", "PersistentVolumeClaim", "pvc", kHasStatus},
    {"", "v1", "pods", "Pod", "po", kHasStatus},
    {"", "v1", "podtemplates", "PodTemplate"},
    {"", "v1", "replicationcontrollers", "ReplicationController", "rc", kHasStatus},
    {"", "v1", "resourcequotas", "ResourceQuota", "quota", kHasStatus},
    {"", "v1", "secrets", "Secret"},
    {"", "v1", "serviceaccounts", "ServiceAccount", "sa"},
    {"", "v1", "services", "Service", "svc", kHasStatus},
    {"admissionregistration.k8s.io", "v1", "validatingadmissionpolicies",
     "ValidatingAdmissionPolicy", "", kHasStatus | kClusterScoped},
    {"admissionregistration.k8s.io", "v1", "validatingadmissionpolicybindings",
     "ValidatingAdmissionPolicyBinding", "", kClusterScoped},
    {"apiextensions.k8s.io", "v1", "customresourcedefinitions", "CustomResourceDefinition",
     "crd,crds", kHasStatus | kClusterScoped},
    {"apiregistration.k8s.io", "v1", "apiservices", "APIService", "", kHasStatus | kClusterScoped},
    {"apps", "v1", "controllerrevisions", "ControllerRevision"},
    {"apps", "v1", "daemonsets", "DaemonSet", "ds", kHasStatus},
    {"apps", "v1", "deployments", "Deployment", "deploy", kHasStatus},
    {"apps", "v1", "replicasets", "ReplicaSet", "rs", kHasStatus},
    {"apps", "v1", "statefulsets", "StatefulSet", "sts", kHasStatus},
    {"authorization.k8s.io", "v1", "localsubjectaccessreviews", "LocalSubjectAccessReview", "",
     kCreateOnly},
    {"authorization.k8s.io", "v1", "selfsubjectaccessreviews", "SelfSubjectAccessReview", "",
     kCreateOnly | kClusterScoped},
    {"autoscaling", "v1", "horizontalpodautoscalers", "HorizontalPodAutoscaler", "hpa", kHasStatus},
    {"autoscaling", "v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler", "hpa", kHasStatus},
    {"batch", "v1", "cronjobs", "CronJob", "cj", kHasStatus},
    {"batch", "v1", "jobs", "Job", "", kHasStatus},
    {"coordination.k8s.io", "v1", "leases", "Lease"},
    {"discovery.k8s.io", "v1", "endpointslices", "EndpointSlice"},
    {"events.k8s.io", "v1", "events", "Event", "ev"},
    {"networking.k8s.io", "v1", "ingresses", "Ingress", "ing", kHasStatus},
    {"networking.k8s.io", "v1", "networkpolicies", "NetworkPolicy", "netpol"},
    {"policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget", "pdb", kHasStatus},
    {"rbac.authorization.k8s.io", "v1", "rolebindings", "RoleBinding"},
    {"rbac.authorization.k8s.io", "v1", "roles", "Role"},
    {"resource.k8s.io", "v1", "resourceclaims", "ResourceClaim", "", kHasStatus},
    {"resource.k8s.io", "v1", "resourceclaimtemplates", "ResourceClaimTemplate"},
    {"storage.k8s.io", "v1", "csistoragecapacities", "CSIStorageCapacity"},
};

}  // namespace

std::vector<Type> BuiltinTypes() {
  std::vector<Type> types;
  for (const BuiltinRow& row : kBuiltinRows) {
    types.push_back({.group = row.group,
                     .version = row.version,
                     .plural = row.plural,
                     .kind = row.kind,
                     .short_names = absl::StrSplit(row.short_names, ',', absl::SkipEmpty()),
                     .namespaced = (row.traits & kClusterScoped) == 0,
                     .has_status = (row.traits & kHasStatus) != 0,
                     .delete_collection = (row.traits & kNoDeleteCollection) == 0,
                     .create_only = (row.traits & kCreateOnly) != 0});
  }
  return types;
}

}  // namespace nsctl::fake
