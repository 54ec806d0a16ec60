// Drains by ownership, and the unattended sweep, beside the whole kube-controller-manager.
#include "stuck/on_call.h"

namespace nsctl::test {
namespace {

// kueue#5298. A second Deployment, whose pods have no finalizer, stands for the operator.
TEST_F(OnCall, ADrainDeletesOwnersAndLeavesWhatTheyOwnToTheirControllers) {
  const std::string ns = NewNamespace();
  const Object queued = Deployment(ns, "queued")
                            .With("/spec/replicas", 3)
                            .With("/spec/template/metadata/finalizers", boost::json::array{kHold});
  const Object bystander = Deployment(ns, "operator");
  const Object owner = Secret(ns, "owner").WithFinalizer(kHold);
  admin().CreateAll({queued, bystander, owner});
  const Object owned = OwnedBy(ConfigMap(ns, "owned").WithFinalizer(kHold), owner);
  admin().Create(owned);
  const std::string pods = Pod(ns, "").collection;
  ASSERT_TRUE(WaitFor([&] { return admin().ListMetadata(pods).size() == 4; }));

  Process command(CommandLine({"delete", ns, "--drain", "--wait=false"}));
  ASSERT_TRUE(command.WaitForOutput("waiting for example.com/hold on 2 objects"))
      << command.Stderr();
  EXPECT_TRUE(IsTerminating(owner) && !IsTerminating(owned) && admin().Exists(queued.path()));
  admin().RemoveFinalizers(owner.path());
  ASSERT_TRUE(WaitFor([&] { return IsTerminating(owned); }));
  admin().RemoveFinalizers(owned.path());
  std::set<std::string> released;
  EXPECT_TRUE(WaitFor([&] {
    for (const boost::json::value& pod : admin().ListMetadata(pods)) {
      const std::string name = StringAt(pod, "/metadata/name");
      if (StringAt(pod, "/metadata/deletionTimestamp").empty() || !name.starts_with("queued"))
        continue;
      admin().RemoveFinalizers(pods + "/" + name);
      released.insert(name);
    }
    return !command.Running();
  }));
  EXPECT_EQ(command.Wait(), 0) << command.Stdout();
  EXPECT_EQ(released.size(), 3U);
  EXPECT_THAT(command.Stdout(),
              AllOf(HasSubstr("deployments.apps/queued deleted"), Not(HasSubstr("operator"))));
}

TEST_F(OnCall, ADrainDoesNotFightAToolThatPutsObjectsBack) {
  const std::string ns = NewNamespace();
  const Object synced = ConfigMap(ns, "synced").WithFinalizer(kHold);
  const Object slow = ConfigMap(ns, "slow").WithFinalizer(kHold);
  admin().CreateAll({synced, slow});
  // argo-cd#6046.
  EXPECT_THAT(Nsctl({"delete", ns, "--dry-run"}).err, HasSubstr("can reach beyond"));
  Process command(CommandLine({"delete", ns, "--drain", "--wait=false"}));
  ASSERT_TRUE(WaitFor([&] { return IsTerminating(synced); }));
  admin().RemoveFinalizers(synced.path());
  admin().Create(synced);
  admin().RemoveFinalizers(slow.path());
  EXPECT_EQ(command.Wait(), 0) << command.Stdout();
  EXPECT_THAT(command.Stderr(), HasSubstr("configmaps/synced in " + ns + " came during the drain"));
  admin().RemoveFinalizers(synced.path());
}

TEST_F(OnCall, ASweepStopsAtItsMostAndDoesNotWaitForOldTrouble) {
  const std::vector<std::string> names = NumberedNames(UniqueName("nightly"), 4);
  for (const std::string& ns : names) {
    const Object object = Namespace(ns).WithLabel("batch", names[0]);
    admin().Create(ns == names[1] ? object.WithFinalizer(kHold) : object);
  }
  Terminating(ConfigMap(names[0], "held").WithFinalizer(kHold));
  admin().DeleteNamespaces({names[0], names[1]});
  const std::string selector = "--selector=batch=" + names[0];
  const CommandResult refused = Nsctl({"delete", selector, "-y", "--max=1"});
  EXPECT_EQ(refused.exit_code, 1);
  EXPECT_THAT(refused.err, HasSubstr("2 namespaces are chosen, and the most allowed is 1"));
  EXPECT_EQ(Nsctl({"delete", selector, "-y", "--max=-1"}).exit_code, 2);
  EXPECT_TRUE(IsActive(names[2]) && IsActive(names[3]));

  const CommandResult swept =
      Nsctl({"delete", selector, "-y", "--max=2", "--drain", "--timeout=0"});
  EXPECT_EQ(swept.exit_code, 3);
  EXPECT_THAT(swept.out, HasSubstr("not waited for: " + names[0] + ", " + names[1] + "\n"));
  EXPECT_THAT(admin().RemainingNamespaces(names), ElementsAre(names[0], names[1]));
  EXPECT_THAT(swept.err, HasSubstr("waiting for the hold to end"));
  EXPECT_EQ(Shell("nsctl unstick --finalizer=example.com/hold -y " + selector).exit_code, 0);
}

}  // namespace
}  // namespace nsctl::test
