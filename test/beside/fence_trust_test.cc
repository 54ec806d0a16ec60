// `nsctl fence`, when nsctl trusts the fence, and what it says where it does not.
#include <yaml-cpp/yaml.h>

#include <boost/json/parse.hpp>

#include "beside/beside_stock.h"
#include "cli/nsctl_program.h"
#include "nsctl/delete.h"
#include "support/fence.h"

namespace nsctl::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

boost::json::value AsJson(const YAML::Node& node) {
  if (node.IsScalar()) return boost::json::string(node.Scalar());
  boost::json::array items;
  boost::json::object fields;
  for (const auto& entry : node) {
    if (node.IsSequence()) {
      items.push_back(AsJson(entry));
    } else {
      fields[entry.first.Scalar()] = AsJson(entry.second);
    }
  }
  return node.IsSequence() ? boost::json::value(items) : boost::json::value(fields);
}

TEST(FenceCommand, PrintsTheSameTwoObjectsAsYamlAndJsonWithNoCluster) {
  const boost::json::array expected = {FencePolicy().body, FenceBinding().body};
  const CommandResult json = Nsctl({"fence", "-o", "json"});
  ASSERT_EQ(json.exit_code, 0) << json.err;
  EXPECT_EQ(boost::json::parse(json.out).at("items"), expected);

  const CommandResult yaml = Nsctl({"fence"});
  ASSERT_EQ(yaml.exit_code, 0) << yaml.err;
  boost::json::array documents;
  for (const YAML::Node& document : YAML::LoadAll(yaml.out)) documents.push_back(AsJson(document));
  EXPECT_EQ(documents, expected);
}

TEST(FenceCommand, RefusesAUserThatCouldRewriteThePolicy) {
  ExpectRefusal(Nsctl({"fence", "--stock-user=a'] || ['"}), "fence.stock_user");
  ExpectRefusal(Nsctl({"fence", "--apply", "--remove"}), "either --apply or --remove");
}

CommandResult NsctlOn(const ControlPlane& plane, Words words) {
  words.push_back("--kubeconfig=" + plane.Kubeconfig(Account::kAdmin).string());
  return Nsctl(words);
}

// Empty if `check` finds the cluster fenced.
std::string WhyNotFenced(const ControlPlane& plane, Words flags = {}) {
  flags.insert(flags.begin(), {"check", "-o", "json"});
  const boost::json::value report = boost::json::parse(NsctlOn(plane, flags).out);
  EXPECT_EQ(report.at("fenced"), report.at("why_not_fenced") == "");
  return StringAt(report, "/why_not_fenced");
}

class FenceTrust : public BesideStock {
 protected:
  void SetUp() override {
    BesideStock::SetUp();
    if (IsSkipped() || HasFailure()) return;
    if (plane().minor_version() < 30) GTEST_SKIP() << "no ValidatingAdmissionPolicy before 1.30";
  }
};

TEST_F(FenceTrust, EndsWithAnyChangeWhichIsNamedAndWhichApplyMends) {
  admin().Create(StockAccount());
  EXPECT_EQ(WhyNotFenced(plane()), "there is no ValidatingAdmissionPolicy nsctl-fence");
  ASSERT_EQ(NsctlOn(plane(), {"fence", "--apply"}).exit_code, 0);
  EXPECT_EQ(WhyNotFenced(plane()), "");
  const std::string policy = FencePolicy().path();
  const std::string binding = FenceBinding().path();
  admin().Patch(policy, boost::json::parse(R"({"metadata":{"labels":{"managed-by":"helm"}}})"));
  EXPECT_EQ(WhyNotFenced(plane()), "");

  for (const auto& [path, spec, flaw] : std::vector<std::array<std::string, 3>>{
           {policy, R"({"matchConstraints":{"objectSelector":{"matchLabels":{"a":"b"}}}})",
            "spec.matchConstraints.objectSelector.matchLabels"},
           {policy, R"({"validations":[{"expression":"true"}]})", "spec.validations[0].expression"},
           {policy,
            R"({"matchConditions":[{"name":"stock-namespace-controller","expression":"true"}]})",
            "another release's"},
           {binding, R"({"validationActions":["Warn"]})", "spec.validationActions[0]"},
           {binding, R"({"matchResources":{"namespaceSelector":{"matchLabels":{"a":"b"}}}})",
            "spec.matchResources"}}) {
    admin().Patch(path, boost::json::object{{"spec", boost::json::parse(spec)}});
    EXPECT_THAT(WhyNotFenced(plane()), HasSubstr(flaw));
    ASSERT_EQ(NsctlOn(plane(), {"fence", "--apply"}).exit_code, 0);
    EXPECT_TRUE(WaitFor([&] { return WhyNotFenced(plane()).empty(); })) << flaw;
  }
  EXPECT_EQ(StringAt(admin().Get(policy), "/metadata/labels/managed-by"), "helm");
  EXPECT_TRUE(admin().Exists("/api/v1/namespaces/default/services/kubernetes"));

  admin().Patch(binding, boost::json::parse(R"({"metadata":{"finalizers":["example.com/keep"]}})"));
  admin().Delete(binding);
  EXPECT_THAT(WhyNotFenced(plane()), HasSubstr("is being deleted"));
  admin().RemoveFinalizers(binding);
  EXPECT_THAT(NsctlOn(plane(), {"fence", "--remove", "--wait=0"}).out,
              HasSubstr("the fence is removed"));
  EXPECT_FALSE(admin().Exists(policy));
  EXPECT_THAT(NsctlOn(plane(), {"fence", "--remove", "--wait=0"}).out,
              HasSubstr("there is no fence"));
}

TEST_F(FenceTrust, AnUpgradeFromTheReleasedFenceNeverLetsStockIntoALiveNamespace) {
  admin().Create(StockAccount());
  const Object bait = ConfigMap("default", "bait");
  admin().Create(bait);
  ASSERT_EQ(RunCommand({FindTool("kubectl")->string(), "--kubeconfig",
                        plane().Kubeconfig(Account::kAdmin), "create", "-f", NSCTL_RELEASED_FENCE})
                .exit_code,
            0);
  AdminClient stock(plane().Config(Account::kController));
  ASSERT_TRUE(
      WaitFor([&] { return !stock.Send(Method::kDelete, bait.path() + "?dryRun=All").ok(); }));
  EXPECT_THAT(WhyNotFenced(plane()), HasSubstr("another release's"));

  const auto upgrade = StartNsctl({"fence", "--apply"}, plane().Config(Account::kAdmin));
  while (upgrade->Running()) ASSERT_EQ(stock.Send(Method::kDelete, bait.path()).status, 403);
  EXPECT_EQ(upgrade->Wait(), 0);
  EXPECT_EQ(WhyNotFenced(plane()), "");
}

TEST_F(FenceTrust, HoldsWhicheverPolicyRefusesTheProbe) {
  const ScopedFence fence(plane());
  const Object other =
      FencePolicy()
          .With("/metadata/name", "other")
          .With("/spec/validations", boost::json::parse(R"([{"expression":"false"}])"));
  admin().CreateAll(
      {other, FenceBinding().With("/metadata/name", "other").With("/spec/policyName", "other")});
  // The order is drawn anew at each change of any policy.
  AdminClient stock(plane().Config(Account::kController));
  int change = 0;
  ASSERT_TRUE(WaitFor([&] {
    admin().Patch(other.path(), other.WithLabel("change", std::to_string(++change)).body);
    return stock.Send(Method::kDelete, ConfigMap("default", "fence-probe").path() + "?dryRun=All")
               .body.find("'other'") != std::string::npos;
  }));
  for (int i = 0; i < 3; ++i) EXPECT_EQ(WhyNotFenced(plane()), "");
}

TEST_F(FenceTrust, ADeadWebhookOnEveryCreateStopsNoDeletion) {
  const ScopedFence fence(plane());
  admin().CreateE2eNamespaces({"shop"});
  admin().Create(WebhookOn("CREATE", "*", "dead", {{"url", "https://127.0.0.1:1/"}}));
  ASSERT_TRUE(WaitFor([&] {
    const Object probe = ConfigMap("default", "probe");
    return !admin().Send(Method::kPost, probe.collection + "?dryRun=All", probe.body).ok();
  }));
  const CommandResult deleted = NsctlOn(plane(), {"delete", "shop", "--orphan-check-delay=0"});
  EXPECT_EQ(deleted.exit_code, 0) << deleted.err;
  EXPECT_THAT(ObjectsIn(admin(), {"shop"}), testing::IsEmpty());
}

TEST_F(FenceTrust, NeedsStocksUserWhereTheManagerRunsAsAnAdministrator) {
  const auto stock = plane().StartControllerManager(
      StockTuning::kDefault, std::nullopt,
      {"--kubeconfig=" + plane().Kubeconfig(Account::kAdmin).string()});
  const CommandResult applied = NsctlOn(plane(), {"fence", "--apply"});
  EXPECT_EQ(applied.exit_code, 0);
  EXPECT_THAT(applied.out, HasSubstr("--stock-user"));
  EXPECT_THAT(WhyNotFenced(plane()), HasSubstr("may miss the stock controller"));
  EXPECT_THAT(WhyNotFenced(plane(), {"--stock-user=admin"}),
              HasSubstr("spec.matchConditions[0].expression"));
  ASSERT_EQ(NsctlOn(plane(), {"fence", "--apply", "--stock-user=admin"}).exit_code, 0);
  EXPECT_EQ(WhyNotFenced(plane(), {"--stock-user=admin"}), "");
}

TEST(FenceProbe, ShowsThatAPolicyIsNotEnforcedAndDeletesNothing) {
  RequireControlPlane();
  if (testing::Test::IsSkipped() || testing::Test::HasFailure()) return;
  ControlPlane plane(
      {.apiserver_flags = {"--disable-admission-plugins=ValidatingAdmissionPolicy"}});
  if (plane.minor_version() < 30) GTEST_SKIP() << "no ValidatingAdmissionPolicy before 1.30";
  const Object root_ca = ConfigMap("default", "kube-root-ca.crt");
  plane.admin().CreateAll({StockAccount(), root_ca, FencePolicy(), FenceBinding()});
  EXPECT_THAT(WhyNotFenced(plane), HasSubstr("does not enforce the fence"));
  EXPECT_TRUE(plane.admin().Exists(root_ca.path()));
}

TEST_F(FenceTrust, WhatIsLeftToStockShowsEverywhereWithBothCuresAndTheFenceCuresIt) {
  const auto both_cures =
      AllOf(HasSubstr("nsctl fence --apply"), HasSubstr("--guard-reused-names=false"));
  // As where stock has been turned off, and nsctl has not been told.
  admin().Create(StockAccount());
  admin().CreateE2eNamespaces({"shop", "job"});
  const Daemon daemon(plane().Kubeconfig(Account::kController),
                      {"--namespace-selector=kubernetes.io/metadata.name=shop"});
  admin().DeleteNamespaces({"shop"});
  const auto deletion = StartNsctl({"delete", "job"}, plane().Config(Account::kAdmin));

  ASSERT_TRUE(WaitFor([&] { return !daemon.Logged("blocked").empty(); })) << daemon.Stderr();
  EXPECT_EQ(daemon.Logged("blocked").front().at("reason"), "left_to_stock");
  EXPECT_THAT(StringAt(daemon.Logged("blocked").front(), "/detail"), both_cures);
  EXPECT_EQ(daemon.Metric(R"(nsctl_namespaces_blocked{reason="left_to_stock"})"), 1);
  EXPECT_THAT(ObjectsIn(admin(), {"shop"}), testing::IsEmpty());
  EXPECT_THAT(NsctlOn(plane(), {"check"}).out,
              AllOf(HasSubstr("left to the stock controller"), both_cures));
  const CommandResult explained = NsctlOn(plane(), {"explain", "shop"});
  EXPECT_THAT(explained.out, AllOf(HasSubstr("left to the stock controller"), both_cures));
  EXPECT_TRUE(deletion->WaitForOutput("--guard-reused-names=false")) << deletion->Stderr();
  EXPECT_THAT(deletion->Stderr(), AllOf(HasSubstr("left to the stock controller"), both_cures));

  ASSERT_EQ(NsctlOn(plane(), {"fence", "--apply"}).exit_code, 0);
  EXPECT_TRUE(admin().WaitUntilGone({"shop", "job"}));
  EXPECT_EQ(deletion->Wait(), 0) << deletion->Stderr();
}

TEST_F(BesideStock, OnABareApiserverRunAndDeleteFinishWithNoFlagAndNeitherWaitsForTheOther) {
  admin().CreateE2eNamespaces({"shop", "job"});
  const auto daemon = StartRun(plane().Config(Account::kVisitor),
                               {"--namespace-selector=kubernetes.io/metadata.name!=job"});
  admin().DeleteNamespaces({"shop"});
  EXPECT_EQ(NsctlOn(plane(), {"delete", "job"}).exit_code, 0);
  ASSERT_TRUE(admin().WaitUntilGone({"shop"})) << daemon->Stderr();
  admin().CreateE2eNamespaces({"later"});
  admin().DeleteNamespaces({"later"});
  EXPECT_TRUE(admin().WaitUntilGone({"later"})) << daemon->Stderr();
  EXPECT_THAT(ObjectsIn(admin(), {"shop", "job", "later"}), testing::IsEmpty());
}

// As some gateways do.
struct DropsImpersonation final : Transport {
  Handle Send(Request request, ResponseHandler handler) override {
    request.as_user.clear();
    return inner->Send(std::move(request), std::move(handler));
  }
  std::shared_ptr<Transport> inner;
};

TEST_F(FenceTrust, AnAdministratorCanKeepTheirOwnNameAndPriorityLevel) {
  struct Spy final : Transport {
    Handle Send(Request request, ResponseHandler handler) override {
      impersonated += request.as_user.empty() ? 0 : 1;
      return inner->Send(std::move(request), std::move(handler));
    }
    std::shared_ptr<Transport> inner;
    int impersonated = 0;
  };
  for (const bool act_as_stock : {true, false}) {
    admin().CreateE2eNamespaces({"shop"});
    Connection connection = admin().loop().connection();
    const auto spy = std::make_shared<Spy>();
    spy->inner = std::exchange(connection.transport, spy);
    const DeleteOptions options{
        .controller = {.hold = {}, .guard_reused_names = false, .act_as_stock = act_as_stock}};
    const auto plan = PlanDeletion(plane().Config(Account::kAdmin), {.names = {"shop"}}).value();
    const auto report = admin().loop().Wait<absl::StatusOr<DeletionReport>>(
        [&](auto done) { return DeleteNamespaces(connection, plan, options, done); });
    EXPECT_EQ(report.value().changes.at(0).result, Change::Result::kDone);
    EXPECT_EQ(spy->impersonated > 0, act_as_stock);
  }
}

TEST_F(FenceTrust, AnAdministratorsSweepAndDrainAreRefusedWhateverStockIs) {
  const Object kept = Secret("shop", "kept").WithLabel("keep", "yes");
  admin().CreateE2eNamespaces({"shop"});
  admin().CreateAll(
      {kept, FenceBinding().With("/metadata/name", "keep").With("/spec/policyName", "keep"),
       FencePolicy().With("/metadata/name", "keep").With("/spec", boost::json::parse(R"({
        "matchConstraints": {"objectSelector": {"matchLabels": {"keep": "yes"}},
            "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "operations": ["DELETE"]}]},
        "validations": [{"expression": "'system:masters' in request.userInfo.groups"}]})"))});
  AdminClient stock(plane().Config(Account::kController));
  ASSERT_TRUE(
      WaitFor([&] { return !stock.Send(Method::kDelete, kept.path() + "?dryRun=All").ok(); }));

  const auto deletion = StartNsctl({"delete", "shop", "--hold=0", "--guard-reused-names=false"},
                                   plane().Config(Account::kAdmin));
  ASSERT_TRUE(WaitFor([&] {
    return !admin().Exists(kept.path()) ||
           StringAt(admin().Condition("shop", "NamespaceDeletionContentFailure"), "/status") ==
               "True";
  }));
  EXPECT_THAT(ObjectsIn(admin(), {"shop"}), testing::ElementsAre("shop/secrets/kept"));

  const Object claimed =
      Secret("drained", "kept").WithLabel("keep", "yes").WithFinalizer("example.com/hold");
  admin().Create(Namespace("drained"));
  admin().Create(claimed);
  EXPECT_EQ(NsctlOn(plane(), {"delete", "drained", "--drain"}).exit_code, 1);
  EXPECT_EQ(StringAt(admin().Get(claimed.path()), "/metadata/deletionTimestamp"), "");

  admin().Create(StockAccount());
  admin().Create(Namespace("gated"));
  admin().Create(Secret("gated", "kept").WithLabel("keep", "yes"));
  Connection gateway = admin().loop().connection();
  const auto dropper = std::make_shared<DropsImpersonation>();
  dropper->inner = std::exchange(gateway.transport, dropper);
  Words warnings;
  DeleteOptions options{.controller = {.hold = {}, .guard_reused_names = false}, .explain = false};
  const std::stop_source stop;
  options.stop = stop.get_token();
  options.on_warning = [&](const std::string& warning) { warnings.push_back(warning); };
  options.on_progress = [&, ticks = 0](const DeleteProgress&) mutable {
    if (!warnings.empty() && ++ticks == 2) stop.request_stop();
  };
  const auto delete_through_gateway = [&](const std::string& ns) {
    const auto plan = PlanDeletion(plane().Config(Account::kAdmin), {.names = {ns}}).value();
    return admin()
        .loop()
        .Wait<absl::StatusOr<DeletionReport>>(
            [&](auto done) { return DeleteNamespaces(gateway, plan, options, done); })
        .value()
        .changes.at(0);
  };
  options.drain = true;
  EXPECT_THAT(delete_through_gateway("drained").detail,
              HasSubstr("cannot act as kube-system/namespace-controller"));
  EXPECT_EQ(StringAt(admin().Get(claimed.path()), "/metadata/deletionTimestamp"), "");
  options.drain = false;
  EXPECT_EQ(delete_through_gateway("gated").result, Change::Result::kPending);
  EXPECT_THAT(warnings, testing::ElementsAre(
                            AllOf(HasSubstr("leaving the sweep to the cluster's own controller"),
                                  HasSubstr("validatingadmissionpolicies/keep"))));
  EXPECT_THAT(ObjectsIn(admin(), {"gated"}), testing::ElementsAre("gated/secrets/kept"));
}

}  // namespace
}  // namespace nsctl::test
