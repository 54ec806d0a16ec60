// Installing, upgrading and uninstalling in any order, with Helm on a real apiserver.
#include "cli/installed_chart_test.h"

namespace nsctl::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// While these stay the same, the cluster has not been without its fence for a moment.
Words FenceUids(AdminClient& admin) {
  return {StringAt(admin.Get(FencePolicy().path()), "/metadata/uid"),
          StringAt(admin.Get(FenceBinding().path()), "/metadata/uid")};
}

TEST_F(InstalledChartTest, ACopyOfTheFolderInstallsWithEveryOption) {
  const std::filesystem::path copy = directory_.path() / "chart";
  ASSERT_EQ(RunCommand({"cp", "-RP", chart_, copy}).exit_code, 0);
  MustHelm({"install", release_, copy, "--set", kEveryOption});
  const auto rules =
      admin().Get("/apis/monitoring.coreos.com/v1/namespaces/" + home_ + "/prometheusrules/nsctl");
  EXPECT_EQ(StringAt(rules, "/spec/groups/0/rules/0/alert"), "NsctlHasNoLeader");
  EXPECT_TRUE(admin().Exists(NetworkPolicy(home_, "nsctl").path()));
}

TEST_F(InstalledChartTest, TheChartGoesOnTopOfTheCommandsFence) {
  ASSERT_EQ(NsctlAsAdmin({"fence", "--apply"}).exit_code, 0);
  const Words fence = FenceUids(admin());
  EXPECT_THAT(Install(), HasSubstr("under the fence"));
  EXPECT_TRUE(ComesToWorkFencedAndConfined());

  // Helm cannot update a fence that is not its own, so its notes give the command that does.
  EXPECT_THAT(Upgrade("config.fence.stock_user=kwok"),
              HasSubstr("nsctl fence --apply --stock-user='kwok'"));
  ASSERT_EQ(NsctlAsAdmin({"fence", "--apply", "--stock-user=kwok"}).exit_code, 0);
  EXPECT_TRUE(ComesToWorkFencedAndConfined());
  MustHelm({"uninstall", release_});
  EXPECT_EQ(FenceUids(admin()), fence);
}

TEST_F(InstalledChartTest, TheCommandsFenceGoesOnTopOfTheChartWhichCanStillUpdateIt) {
  Install();
  const Words fence = FenceUids(admin());
  const CommandResult applied = NsctlAsAdmin({"fence", "--apply", "--stock-user=kwok"});
  ASSERT_EQ(applied.exit_code, 0) << applied.err;
  const auto policy = admin().Get(FencePolicy().path());
  EXPECT_THAT(serialize(policy.at("spec")), HasSubstr("'kwok'"));
  EXPECT_EQ(StringAt(policy, "/metadata/annotations/helm.sh~1resource-policy"), "keep");

  EXPECT_THAT(Upgrade("config.fence.stock_user=other"), HasSubstr("under the fence"));
  EXPECT_TRUE(ComesToWorkFencedAndConfined());
  EXPECT_EQ(FenceUids(admin()), fence);
}

TEST_F(InstalledChartTest, AReusedNameLosesNothingWhenNsctlStopsWorkOrIsUninstalled) {
  EXPECT_THAT(Install("observe=true"), Not(HasSubstr("nsctl fence")));
  EXPECT_FALSE(admin().Exists(FencePolicy().path()));
  EXPECT_THAT(Upgrade("observe=false"), HasSubstr("nsctl fence --remove"));
  ASSERT_TRUE(ComesToWorkFencedAndConfined());
  const Words fence = FenceUids(admin());

  const std::string reused = NewNamespace("reused");
  {
    const Process controller = StartController();
    admin().DeleteNamespaces({reused});
    ASSERT_TRUE(admin().WaitUntilGone({reused})) << controller.Stderr();
  }
  const Object secret = Secret(reused, "next-owners");
  admin().Create(Namespace(reused));
  admin().Create(secret);
  // The stock controller's pass over the name's last life can get here at any of these moments.
  AdminClient stock(plane_->Config(Account::kController));
  const auto expect_guarded = [&](const char* moment) {
    SCOPED_TRACE(moment);
    EXPECT_THAT(stock.Send(Method::kDelete, secret.collection).body, HasSubstr("'nsctl-fence'"));
    EXPECT_TRUE(admin().Exists(secret.path()));
    EXPECT_EQ(FenceUids(admin()), fence);
  };
  Upgrade("observe=true");
  expect_guarded("observing again");
  MustHelm({"rollback", release_, "1"});
  expect_guarded("rolled back to before the fence");
  Upgrade("observe=false");
  EXPECT_THAT(MustHelm({"uninstall", release_}), HasSubstr("nsctl-fence"));
  expect_guarded("uninstalled");
  EXPECT_FALSE(admin().Exists(FencePolicy().collection + "/nsctl-confinement"));
  EXPECT_FALSE(admin().Exists("/apis/rbac.authorization.k8s.io/v1/clusterroles/nsctl"));

  Install();
  expect_guarded("installed again");
  MustHelm({"uninstall", release_});
  release_ = "renamed";
  EXPECT_THAT(Install(), HasSubstr("under the fence"));
  EXPECT_TRUE(ComesToWorkFencedAndConfined());
  expect_guarded("installed under another name");
}

TEST_F(InstalledChartTest, AnUpgradeFromTheLastReleaseConfinesItsAccountAndKeepsItsFence) {
  // That chart does not mark its fence to be kept, and --reuse-values takes none of the new
  // defaults.
  for (const std::string values : {"observe=true", "cleanup.enabled=true,cleanup.selector=ci"}) {
    SCOPED_TRACE(values);
    RemoveFenceAtOnce();
    MustHelm({"install", release_, SourcePath("test/cli/stored/nsctl-0.3.0.tgz")});
    const Words fence = FenceUids(admin());
    Upgrade(values);
    if (values != "observe=true") {
      EXPECT_TRUE(ComesToWorkFencedAndConfined());
    }
    MustHelm({"uninstall", release_});
    EXPECT_EQ(FenceUids(admin()), fence);
  }
}

}  // namespace
}  // namespace nsctl::test
