// Shapes as people have them: rendered by Helm, or dumped from a cluster.
#include "bench/harness_fixture.h"

namespace nsctl::bench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

class Shapes : public Harness {
 protected:
  void SetUp() override { options_ = {.namespaces = 1, .contenders = {"alone"}}; }
};

TEST_F(Shapes, NothingThatAClusterSetSurvives) {
  // What is dumped has "theirs" in every field that must go, and "ours" in one that must stay.
  for (
      const char* dumped : {
          R"({apiVersion: v1, kind: Pod, metadata: {name: a, labels: {controller-uid: theirs}}, spec: {
               nodeName: theirs, priority: theirs, overhead: {cpu: theirs}, ephemeralContainers: [{name: theirs}],
               affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {
                 nodeSelectorTerms: [{matchFields: [{values: [theirs]}]}]}}},
               volumes: [{name: kube-api-access-theirs}, {name: ours}],
               containers: [{volumeMounts: [{name: kube-api-access-theirs}]}]}})",
          R"({apiVersion: batch/v1, kind: Job, metadata: {name: a, labels: {controller-uid: theirs}}, spec: {
               selector: {matchLabels: {batch.kubernetes.io/controller-uid: theirs}},
               template: {metadata: {labels: {batch.kubernetes.io/controller-uid: theirs, app: ours}}}}})",
          R"({apiVersion: v1, kind: PersistentVolumeClaim, spec: {volumeName: theirs}, metadata: {name: a,
               annotations: {pv.kubernetes.io/bind-completed: theirs, volume.kubernetes.io/selected-node: theirs,
                             team: ours}}})",
          R"({apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, data: {token: theirs},
               metadata: {name: a, annotations: {kubernetes.io/service-account.uid: theirs,
                                                 kubernetes.io/service-account.name: ours}}})",
          R"({apiVersion: v1, kind: ServiceAccount, metadata: {name: ours}, secrets: [{name: theirs}]})",
          R"({apiVersion: v1, kind: Service, metadata: {name: ours}, spec: {ipFamilies: [theirs]}})",
          R"({apiVersion: v1, kind: Endpoints, metadata: {name: ours}, subsets: [{addresses: [theirs]}]})",
          R"({apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: ours},
               endpoints: [{nodeName: theirs}]})",
          R"({apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: ours},
               spec: {holderIdentity: theirs}})",
          R"({apiVersion: apps/v1, kind: Deployment,
               metadata: {name: ours, annotations: {deployment.kubernetes.io/revision: theirs}}})",
          R"({apiVersion: v1, kind: Event, metadata: {name: a},
               involvedObject: {name: ours, namespace: theirs, uid: theirs}})",
      }) {
    EXPECT_THAT(boost::json::serialize(Created(dumped)),
                testing::AllOf(Not(HasSubstr("theirs")), HasSubstr("ours")));
  }
}

TEST_F(Shapes, ADumpCountsOnceWhatControllersMakeAgain) {
  UseShape(WorkloadYaml("Deployment", 1) + R"(---
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: kube-root-ca.crt}}
- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}}}
- {apiVersion: v1, kind: Endpoints, metadata: {name: web}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web-new, ownerReferences: &web [{kind: Deployment, name: web, controller: true}]}
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-old, ownerReferences: *web}, spec: {replicas: 0}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-new-x, ownerReferences: [{kind: ReplicaSet, name: web-new, controller: true}]}
- {apiVersion: v1, kind: Pod, metadata: {name: test, annotations: {helm.sh/hook: test}}}
)");
  const Result result = MustSimulate();
  EXPECT_THAT(result.shape, ElementsAre(Pair("deployments.apps", 1), Pair("replicasets.apps", 1),
                                        Pair("services", 1)));
  EXPECT_EQ(result.made.at("pods"), 1);
  EXPECT_THAT(
      notes_,
      ElementsAre(
          "left out as Helm hooks that do not stay: 1 Pod",
          "left out as made again by controllers: 1 ConfigMap, 1 Endpoints, 1 Pod, 1 ReplicaSet"));
}

TEST_F(Shapes, AnotherChartsCrdAndATypedListAreRead) {
  UseShape(R"({apiVersion: monitoring.example.com/v1, kind: Monitor, metadata: {name: a}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: a}}
---
{"kind": "SecretList", "apiVersion": "v1", "items": [{"metadata": {"name": "a"}}]})");
  EXPECT_THAT(MustSimulate().shape,
              ElementsAre(Pair("gateways.gateway.networking.k8s.io", 1),
                          Pair("monitors.monitoring.example.com", 1), Pair("secrets", 1)));
  EXPECT_THAT(notes_, ElementsAre("taken to have a CRD elsewhere: Gateway, Monitor",
                                  HasSubstr("not simulated for 1 Gateway, 1 Monitor")));
  UseShape("{apiVersion: networking.k8s.io/v1beta1, kind: Ingress, metadata: {name: a}}");
  ExpectRefused("there is no kind Ingress in networking.k8s.io/v1beta1");
}

TEST_F(Shapes, ACountThatIsTextIsRefused) {
  UseShape(
      R"({apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {replicas: "3"}})");
  ExpectRefused("shape.yaml:1: replicas must be a number");
  UseShape(WorkloadYaml("Deployment", 1, "terminationGracePeriodSeconds: 1h"));
  ExpectRefused("terminationGracePeriodSeconds must be a number");
  UseShape(WorkloadYaml("Deployment", -3));
  ExpectRefused("replicas must be a whole number, and not negative");
  UseShape("{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {completions: 2.5}}");
  ExpectRefused("completions must be a whole number");
}

TEST_F(Shapes, FilesAndFoldersAddUp) {
  const auto secret = [](const char* name) {
    return fmt::format("{{apiVersion: v1, kind: Secret, metadata: {{name: {}}}}}", name);
  };
  std::filesystem::create_directories(folder_.path() / "chart/templates");
  folder_.Write("chart/templates/a.yaml", secret("a"));
  folder_.Write("chart/README.md", "Not a manifest.");
  const test::CommandResult result =
      test::Nsctl({"bench", "--namespaces=1", "--shape=" + (folder_.path() / "chart").string(),
                   "--shape=" + folder_.Write("b,c.yaml", secret("b")).string(), "-o", "json"});
  EXPECT_THAT(result.out, HasSubstr(R"("shape":{"secrets":2})")) << result.err;
}

TEST_F(Shapes, AKustomizationIsRefusedWithALineThatWorks) {
  const std::filesystem::path app = folder_.path() / "Ann's app";
  std::filesystem::create_directories(app / "base");
  std::filesystem::create_directories(app / "overlays/prod");
  folder_.Write("Ann's app/base/web.yaml", WorkloadYaml("Deployment", 1));
  folder_.Write("Ann's app/base/Kustomization", "resources: [web.yaml]");
  const std::filesystem::path overlay =
      folder_.Write("Ann's app/overlays/prod/kustomization.yaml",
                    "{resources: [../../base], replicas: [{name: web, count: 20}]}");
  const std::string line =
      fmt::format(R"(kustomize build '{}/Ann'\''s app/overlays/prod' | nsctl bench --shape=-)",
                  folder_.path().string());
  for (const std::filesystem::path& shape : {app, overlay.parent_path() / "", overlay}) {
    options_.shape = shape;
    ExpectRefused(line);
  }
  options_.shape = app / "base";
  ExpectRefused("base/Kustomization is a kustomization; render it first");
  UseShape("{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization}");
  ExpectRefused("shape.yaml:1: this is a kustomization");
  folder_.Write("kustomization.yml", "helmCharts: [{name: web}]");
  options_.shape = folder_.path();
  ExpectRefused(fmt::format("kustomize build --enable-helm {} |", folder_.path().string()));

  if (!test::FindTool("kubectl")) GTEST_SKIP() << "kubectl is what has kustomize here";
  const std::string script = fmt::format(
      R"(kustomize() {{ "$0" kustomize "$2"; }}; nsctl() {{ "{}" "$@" --namespaces=1 -o json; }}; {})",
      NSCTL_PROGRAM, line);
  const test::CommandResult result =
      test::RunCommand({"/bin/sh", "-c", script, *test::FindTool("kubectl")});
  EXPECT_THAT(result.out, HasSubstr(R"("pods":20)")) << result.err;
}

TEST_F(Shapes, AHelmChartIsRefusedWithTheLineThatRendersIt) {
  std::filesystem::create_directories(folder_.path() / "charts/db");
  folder_.Write("Chart.yaml", "{apiVersion: v2, name: web}");
  folder_.Write("charts/db/Chart.yaml", "{apiVersion: v2, name: db}");
  options_.shape = folder_.path();
  ExpectRefused(fmt::format("helm template {} --include-crds | nsctl bench --shape=-",
                            folder_.path().string()));
}

TEST_F(Shapes, WhatAFolderHoldsBesidesManifestsIsNoted) {
  const test::TempDir elsewhere;
  folder_.Write("web.yaml", WorkloadYaml("Deployment", 1));
  folder_.Write("README.md", "Not a manifest.");
  options_.shape = folder_.path();
  MustSimulate();
  EXPECT_THAT(notes_, testing::IsEmpty());
  folder_.Write("db.jsonnet", "{}");
  std::filesystem::create_directory_symlink(elsewhere.path(), folder_.path() / "linked");
  MustSimulate();
  EXPECT_THAT(notes_, ElementsAre(testing::EndsWith("/db.jsonnet and 1 more")));
}

TEST_F(Shapes, WhateverTheModelPassesOverIsNoted) {
  const auto object = [](const char* api_version, const char* kind, const std::string& fields) {
    return fmt::format("--- {{apiVersion: {}, kind: {}, metadata: {{name: a}}, {}}}\n", api_version,
                       kind, fields);
  };
  const auto secret = [](const char* metadata) {
    return fmt::format("--- {{apiVersion: v1, kind: Secret, metadata: {{name: a, {}}}}}\n",
                       metadata);
  };
  const auto pods_with = [&](const std::string& metadata) {
    return object("apps/v1", "Deployment",
                  "spec: {template: {spec: {}, metadata: {" + metadata + "}}}");
  };
  const std::vector<std::pair<std::string, std::string>> cases = {
      {object("argoproj.io/v1alpha1", "Rollout", "spec: {replicas: 20}"),
       "for 1 Rollout: the objects"},
      {object("batch/v1", "CronJob", ""), "for 1 CronJob: the Jobs and pods"},
      {object("batch/v1", "Job", ""), "for 1 Job: pods that still run"},
      {object("batch/v1", "Job", "spec: {ttlSecondsAfterFinished: 0}"), "for 1 Job: its removal"},
      {object("autoscaling/v2", "HorizontalPodAutoscaler", "spec: {maxReplicas: 9}"),
       "scaling on load"},
      {WorkloadYaml("Deployment", 2, "", "paused: true"), "for 1 Deployment: the pause"},
      {object("apps/v1", "Deployment", "spec: {replicas: 20}"), "it has no pod template"},
      {object("v1", "ResourceQuota", "spec: {hard: {pods: 1}}"), "that it would refuse"},
      {object("v1", "LimitRange", ""), "that it would refuse"},
      {object("v1", "Service", "spec: {type: LoadBalancer}"), "its load balancer"},
      {object("networking.k8s.io/v1", "Ingress", ""), "for 1 Ingress: the certificates"},
      {pods_with("finalizers: [a.b/c]"), "the finalizers in its templates"},
      {WorkloadYaml("StatefulSet", 1, "",
                    "volumeClaimTemplates: [{metadata: {name: a, finalizers: [a.b/c]}}]"),
       "the finalizers in its templates"},
      {pods_with("annotations: {linkerd.io/inject: enabled}"), "the sidecar"},
      {object("v1", "Pod", "spec: {resourceClaims: [{name: gpu}]}"),
       "for 1 Pod: the ResourceClaims"},
      {WorkloadYaml("Deployment", 1,
                    "initContainers: [{lifecycle: {preStop: {httpGet: {port: 80}}}}]"),
       "a preStop hook"},
      {WorkloadYaml("DaemonSet", 1), "taken to run on 3 nodes"},
      {WorkloadYaml("Deployment", 1) + object("v1", "Event", ""), "added to the shape's own"},
      {object("v1", "Pod", "status: {phase: Succeeded}"), "will run again: 1 Pod"},
      {secret("ownerReferences: [{apiVersion: a.io/v1, kind: Db, name: a, controller: true}]"),
       "copied with no owner: 1 Secret"},
      {secret("annotations: {argocd.argoproj.io/hook: PostDelete}"),
       "Argo CD hooks that do not stay"},
      {secret("annotations: {argocd.argoproj.io/hook: PreSync, "
              "argocd.argoproj.io/hook-delete-policy: HookSucceeded}"),
       "Argo CD hooks that do not stay"},
      {secret("annotations: {config.kubernetes.io/local-config: 'true'}"),
       "left out as local config"},
  };
  for (const auto& [shape, note] : cases) {
    UseShape(shape);
    MustSimulate();
    EXPECT_THAT(notes_, testing::Contains(HasSubstr(note))) << shape;
  }
  UseShape(pods_with("annotations: {linkerd.io/inject: disabled}") +
           object("batch/v1", "CronJob", "spec: {suspend: true}") + object("v1", "Service", "") +
           secret("annotations: {argocd.argoproj.io/hook: PreSync}"));
  MustSimulate();
  EXPECT_THAT(notes_, testing::IsEmpty());
}

TEST_F(Shapes, AnAutoscalerBoundsOnlyItsOwnTarget) {
  const auto pods = [&](int replicas) {
    UseShape(WorkloadYaml("Deployment", replicas) + WorkloadYaml("StatefulSet", 1) + R"(---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a},
 spec: {scaleTargetRef: {kind: Deployment, name: web}, minReplicas: 4, maxReplicas: 6}})");
    return MustSimulate().made.at("pods");
  };
  EXPECT_EQ(pods(1), 4 + 1);
  EXPECT_EQ(pods(20), 6 + 1);
}

TEST_F(Shapes, EachClaimIsCountedOnce) {
  UseShape(
      WorkloadYaml("StatefulSet", 2, "volumes: [{name: scratch, ephemeral: {}}]",
                   "ordinals: {start: 5}\n  volumeClaimTemplates: [{metadata: {name: data}}]") +
      R"(---
kind: List
items:
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-web-6}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-6, ownerReferences: [{kind: StatefulSet, name: web, controller: true}]}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: web-6-scratch, ownerReferences: [{kind: Pod, name: web-6, controller: true}]}
)");
  const Result result = MustSimulate();
  EXPECT_EQ(result.shape.at("persistentvolumeclaims"), 1);
  EXPECT_EQ(result.made.at("persistentvolumeclaims"), 3);
}

TEST_F(Shapes, OnlyAServiceThatSelectsPodsGetsEndpoints) {
  for (const char* spec :
       {"selector: {}", "selector: null", "type: ExternalName, selector: {a: b}"}) {
    UseShape(fmt::format("{{apiVersion: v1, kind: Service, metadata: {{name: a}}, spec: {{{}}}}}",
                         spec));
    EXPECT_FALSE(MustSimulate().made.contains("endpoints")) << spec;
  }
}

TEST_F(Shapes, WhatIsTooLargeIsRefusedBeforeAnyCopyIsMade) {
  options_.namespaces = 5000;
  UseShape("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: " +
           std::string(std::size_t{900} * 1024, 'x') + "}}");
  ExpectRefused("over the limit of 1 GiB");
  UseShape(WorkloadYaml("Deployment", 100));
  ExpectRefused("2000000 in all");
  options_.namespaces = 1;
  UseShape(WorkloadYaml("Deployment", 2'000'000'000));
  ExpectRefused("200000 in each");
}

}  // namespace
}  // namespace nsctl::bench
