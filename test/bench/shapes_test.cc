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
  EXPECT_THAT(notes_, ElementsAre("taken to have a CRD elsewhere: Gateway, Monitor"));
  UseShape("{apiVersion: networking.k8s.io/v1beta1, kind: Ingress, metadata: {name: a}}");
  ExpectRefused("there is no kind Ingress in networking.k8s.io/v1beta1");
}

TEST_F(Shapes, ACountThatIsTextIsRefused) {
  UseShape(
      R"({apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {replicas: "3"}})");
  ExpectRefused("shape.yaml:1: replicas must be a number");
  UseShape(WorkloadYaml("Deployment", 1, "terminationGracePeriodSeconds: 1h"));
  ExpectRefused("terminationGracePeriodSeconds must be a number");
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
