// The Helm chart: what it renders, and its pods' commands on a real apiserver.
#include "cli/chart_test.h"

#include <yaml-cpp/yaml.h>

#include <map>

#include "cli/nsctl_program.h"
#include "cli/promtool.h"
#include "nsctl/version.h"
#include "support/cluster_test.h"

namespace nsctl::test {
namespace {

// Each scalar of some manifests, by its path: "Deployment/nsctl/spec/replicas".
using Fields = std::map<std::string, std::string>;

void Flatten(const YAML::Node& node, const std::string& path, Fields& fields) {
  if (node.IsMap()) {
    for (const auto& entry : node) Flatten(entry.second, path + "/" + entry.first.Scalar(), fields);
  } else if (node.IsSequence()) {
    for (std::size_t i = 0; i < node.size(); ++i) {
      Flatten(node[i], path + "/" + std::to_string(i), fields);
    }
  } else if (path.ends_with("/config.yaml")) {
    Flatten(YAML::Load(node.Scalar()), path + "/", fields);
  } else {
    fields[path] = node.Scalar();
  }
}

// Leaves out what each tool does to replace the pods when their config changes.
Fields FieldsOf(const CommandResult& manifests) {
  EXPECT_EQ(manifests.exit_code, 0) << manifests.err;
  std::string text = manifests.out;
  if (const std::size_t hashed = text.find("nsctl-config-"); hashed != std::string::npos) {
    const std::string name = text.substr(hashed, text.find('\n', hashed) - hashed);
    text = absl::StrReplaceAll(text, {{name, "nsctl-config"}});
  }
  Fields fields;
  for (const YAML::Node& object : YAML::LoadAll(text)) {
    if (!object.IsMap()) continue;
    Flatten(object, object["kind"].Scalar() + "/" + object["metadata"]["name"].Scalar(), fields);
  }
  // Some releases of kustomize do not know that a policy has no namespace; kubectl does.
  std::erase_if(fields, [](const auto& field) {
    return field.first.ends_with("checksum/config") ||
           (field.first.starts_with("ValidatingAdmissionPolicy") &&
            field.first.ends_with("/metadata/namespace"));
  });
  return fields;
}

CommandResult Render(const std::string& ns, const std::string& values) {
  return Helm({"template", SourcePath("chart"), "--kube-version=1.34.0", "--no-hooks",
               "--namespace", ns, "--set", values});
}

CommandResult Kustomize(const std::string& folder) {
  return RunCommand({*FindTool("kubectl"), "kustomize", folder});
}

// Without what is for Helm alone, the namespace that it makes, and labels that no selector uses.
Fields EssenceOf(const CommandResult& manifests) {
  Fields fields = FieldsOf(manifests);
  std::erase_if(fields, [](const auto& field) {
    const std::string& path = field.first;
    return path.starts_with("Namespace/") || path.ends_with("helm.sh/resource-policy") ||
           path.find("/protected_namespaces/") != std::string::npos ||
           (path.find("/metadata/labels/") != std::string::npos &&
            !path.ends_with("/template/metadata/labels/app.kubernetes.io/name"));
  });
  return fields;
}

TEST_F(ChartTest, AgreesWithTheKustomizations) {
  const Fields plain = EssenceOf(Kustomize(SourcePath("examples/deploy")));
  EXPECT_THAT(plain.at("Deployment/nsctl/spec/template/spec/containers/0/image"),
              testing::EndsWith(":" NSCTL_VERSION));
  EXPECT_THAT(EssenceOf(Render("nsctl-system", "")), testing::ContainerEq(plain));
  EXPECT_THAT(EssenceOf(Render("kube-system", "stockServiceAccount=true")),
              testing::ContainerEq(EssenceOf(Kustomize(SourcePath("examples/deploy-as-stock")))));

  const auto base = std::filesystem::relative(SourcePath("examples/deploy"), directory_.path());
  directory_.Write("kustomization.yaml", "namespace: ops\nresources: [" + base.string() + "]\n");
  EXPECT_THAT(EssenceOf(Render("ops", "")),
              testing::ContainerEq(EssenceOf(Kustomize(directory_.path()))));
}

TEST_F(ChartTest, TakesHelmsUsualValuesAndFixesNoUserId) {
  const std::string digest = "sha256:" + std::string(64, 'a');
  const std::string pod = "Deployment/nsctl/spec/template/";
  const std::string job = "CronJob/nsctl-cleanup/spec/";
  const std::string job_args = job + "jobTemplate/spec/template/spec/containers/0/args/";
  const Fields landings = {
      {"podAnnotations.a=1", pod + "metadata/annotations/a"},
      {"podLabels.b=2", pod + "metadata/labels/b"},
      {"commonLabels.c=3", "ValidatingAdmissionPolicy/nsctl-fence/metadata/labels/c"},
      {"commonAnnotations.d=4", "ClusterRole/nsctl/metadata/annotations/d"},
      {"affinity.nodeAffinity.e=5", pod + "spec/affinity/nodeAffinity/e"},
      {"topologySpreadConstraints[0].maxSkew=6", pod + "spec/topologySpreadConstraints/0/maxSkew"},
      {"image.digest=" + digest, pod + "spec/containers/0/image"},
      {"image.pullPolicy=Always", pod + "spec/containers/0/imagePullPolicy"},
      {"extraEnv[0].name=HTTPS_PROXY", pod + "spec/containers/0/env/1/name"},
      {"serviceAccount.name=robot", "ClusterRoleBinding/nsctl/subjects/0/name"},
      {"serviceAccount.annotations.f=7", "ServiceAccount/robot/metadata/annotations/f"},
      {"podSecurityContext.fsGroup=8", pod + "spec/securityContext/fsGroup"},
      {"podDisruptionBudget.minAvailable=50%", "PodDisruptionBudget/nsctl/spec/minAvailable"},
      {"cleanup.timeZone=Europe/Paris", job + "timeZone"},
      {"cleanup.olderThan=7d", job_args + "3"},
      {"cleanup.timeout=1h", job_args + "4"},
      {"cleanup.max=40", job_args + "5"},
      {"config.client.qps=0.5", "ConfigMap/nsctl-config/data/config.yaml//client/qps"},
      {"config.hold=0", "ConfigMap/nsctl-config/data/config.yaml//hold"}};
  std::string values =
      std::string(kEveryOption) + ",podDisruptionBudget.enabled=true,cleanup.drain=true";
  for (const auto& [value, path] : landings) values += "," + value;
  const CommandResult rendered = Render("ops", values);
  Fields fields = FieldsOf(rendered);
  for (const auto& [value, path] : landings) {
    EXPECT_THAT(fields[path], testing::EndsWith(value.substr(value.find('=') + 1))) << path;
  }
  EXPECT_EQ(fields[job_args + "6"], "--drain");
  EXPECT_THAT(rendered.out, testing::Not(testing::HasSubstr("runAsUser")));
  EXPECT_THAT(Render("ops", "serviceAccount.create=false,rbac.create=false").out,
              testing::Not(testing::ContainsRegex("kind: (ServiceAccount|ClusterRole|Role)")));
}

TEST_F(ChartTest, ItsSchemaIsThatOfTheSettingsAndTakesWhatConfigPrints) {
  EXPECT_EQ(
      boost::json::parse(ReadFile(chart_ + "/values.schema.json")).at_pointer("/properties/config"),
      boost::json::parse(Nsctl({"config", "--schema"}).out))
      << "run ./dev schema";
  const std::string all =
      Nsctl({"config", "-o", "json", "--leader-elect", "--metrics-bind-address=:1"}).out;
  const auto values = directory_.Write(
      "values.json", R"({"config": )" +
                         absl::StrReplaceAll(all, {{R"("lease_namespace":"kube-system",)", ""}}) +
                         "}");
  const CommandResult result = Helm({"template", chart_, "--values", values});
  EXPECT_EQ(result.exit_code, 0) << result.err;
}

TEST_F(ChartTest, HoldsTheVersionAndTheFenceOfTheCommand) {
  EXPECT_EQ(YAML::LoadFile(chart_ + "/Chart.yaml")["version"].Scalar(), NSCTL_VERSION);
  EXPECT_EQ(ReadFile(SourcePath("examples/deploy/fence.yaml")),
            ReadFile(chart_ + "/files/fence.yaml"));
  EXPECT_EQ(ReadFile(SourcePath("examples/deploy/confinement.yaml")),
            ReadFile(chart_ + "/files/confinement.yaml"));
  // Not by their text, since releases of yaml-cpp differ in what they quote.
  const Fields printed = FieldsOf(Nsctl({"fence"}));
  EXPECT_FALSE(printed.empty());
  EXPECT_THAT(FieldsOf({.exit_code = 0, .out = ReadFile(chart_ + "/files/fence.yaml")}),
              testing::ContainerEq(printed));
}

TEST_F(ChartTest, InstallsTheFenceByDefaultWhereTheServerHasTheApiAndTellsItStocksUser) {
  Fields printed = FieldsOf(Nsctl({"fence", "--stock-user=kwok: admin"}));
  EXPECT_THAT(FieldsOf(Render("ops", "config.fence.stock_user=kwok: admin")),
              testing::IsSupersetOf(printed));
  EXPECT_THAT(Render("ops", "fence=false").out, testing::Not(testing::HasSubstr("nsctl-fence")));
  const CommandResult old = Helm({"template", chart_, "--kube-version=1.29.0"});
  EXPECT_EQ(old.exit_code, 0) << old.err;
  EXPECT_THAT(old.out, testing::Not(testing::HasSubstr("ValidatingAdmissionPolicy")));
  for (const char* values : {"observe=true", "fence=false,confinement=false"}) {
    EXPECT_THAT(FieldsOf(Render("ops", values)),
                testing::Each(testing::Key(testing::Not(testing::StartsWith("Validating")))));
  }
}

TEST_F(ChartTest, RefusesValuesThatWouldDoHarmOrNothing) {
  for (const auto& [values, cause] :
       Fields{{"cleanup.enabled=true", "cleanup.selector must say"},
              {"cleanup.enabled=true,cleanup.selector= ", "cleanup.selector must say"},
              {"cleanup.enabled=true,cleanup.selector=age>3", "cannot follow \"age>3\""},
              {"cleanup.enabled=true,cleanup.selector=ci,cleanup.serviceAccountName=nsctl",
               "must differ"},
              {"networkPolicy.from[0].namespace=monitoring", "namespace"},
              {"config.fence.stock_user=it's", "no quote"},
              {"cleanup.dryrun=true", "dryrun"},
              {"config.client.qsp=200", "qsp"},
              {"config.hold=banana", "hold"},
              {"config.hold=5", "hold"},
              {"config.workers=0", "workers"},
              {"config.log.level=loud", "level"},
              {"cleanup.olderThan=1week", "olderThan"},
              {"observe=true,cleanup.enabled=true,cleanup.selector=ci", "does not go with observe"},
              {"stockServiceAccount=true", "needs --namespace=kube-system"},
              {"config.leader_election.enabled=false", "more than one replica"},
              {"config.leader_election.lease_namespace=other", "in the release's namespace"},
              {"config.metrics.bind_address=", "needs a port"}}) {
    const CommandResult result = Render("ops", values);
    EXPECT_NE(result.exit_code, 0) << values;
    EXPECT_THAT(result.err, testing::HasSubstr(cause));
  }
}

TEST_F(ChartTest, PassesLintAndPromtool) {
  const CommandResult lint =
      Helm({"lint", "--strict", chart_, "--kube-version=1.34.0", "--set", kEveryOption});
  EXPECT_EQ(lint.exit_code, 0) << lint.out << lint.err;

  std::string rules;
  for (const YAML::Node& object : YAML::LoadAll(Render("ops", kEveryOption).out)) {
    if (object.IsMap() && object["kind"].Scalar() == "PrometheusRule") {
      rules = YAML::Dump(object["spec"]);
    }
  }
  ASSERT_THAT(rules, testing::HasSubstr("NsctlHasNoLeader"));
  ExpectPromtoolAccepts({"check", "rules", directory_.Write("rules.yaml", rules)});
}

TEST_F(ChartTest, NoRoleHasGetOnAWildcardOrMayGainRights) {
  int rules = 0;
  for (const CommandResult& manifests :
       {Render("ops", "observe=true"),
        Render("ops", std::string(kEveryOption) + ",cleanup.drain=true"),
        Kustomize(SourcePath("examples/deploy")),
        Kustomize(SourcePath("examples/deploy-as-stock"))}) {
    ASSERT_EQ(manifests.exit_code, 0) << manifests.err;
    for (const YAML::Node& object : YAML::LoadAll(manifests.out)) {
      if (!object.IsMap() || !object["kind"].Scalar().ends_with("Role")) continue;
      for (const YAML::Node& rule : object["rules"]) {
        ++rules;
        const auto verbs = rule["verbs"].as<Words>();
        if (YAML::Dump(rule).find('*') == std::string::npos) {
          EXPECT_THAT(verbs, testing::IsSubsetOf({"get", "watch", "create", "update", "delete"}));
        } else {
          EXPECT_THAT(verbs, testing::IsSubsetOf({"list", "watch", "delete", "deletecollection"}));
        }
      }
    }
  }
  EXPECT_GT(rules, 20);
}

TEST_F(ChartTest, ItsNetworkPolicyAdmitsOnlyThoseNamedToTheMetricsPort) {
  const std::string spec = "NetworkPolicy/nsctl/spec/";
  EXPECT_THAT(Render("ops", "").out, testing::Not(testing::HasSubstr("NetworkPolicy")));
  const CommandResult closed = Render("ops", "networkPolicy.enabled=true");
  EXPECT_EQ(FieldsOf(closed)[spec + "policyTypes/0"], "Ingress");
  EXPECT_THAT(closed.out, testing::Not(testing::HasSubstr("ingress:")));

  Fields open = FieldsOf(Render("ops",
                                "networkPolicy.enabled=true,config.metrics.bind_address=:9000,"
                                "networkPolicy.from[0].namespaceSelector.matchLabels.team=sre"));
  EXPECT_EQ(open[spec + "podSelector/matchLabels/app.kubernetes.io/name"], "nsctl");
  EXPECT_EQ(open[spec + "ingress/0/from/0/namespaceSelector/matchLabels/team"], "sre");
  EXPECT_EQ(open[spec + "ingress/0/ports/0/port"], "9000");
}

}  // namespace
}  // namespace nsctl::test
