#include <csignal>

#include "nsctl/delete.h"
#include "stuck/stuck_test.h"

namespace nsctl::test {
namespace {

using Draining = StuckTest;

TEST_F(Draining, FollowsTheOrderAcrossNamespacesAndTouchesNothingElse) {
  const std::string home = NewNamespace();
  const std::string away = NewNamespace();
  const Object first = Secret(away, "first").WithFinalizer(kHold);
  const Object second = ConfigMap(home, "second").WithFinalizer(kHold);
  const Object last = Pod(home, "operator").WithFinalizer(kHold);
  const Object plain = Secret(home, "plain");
  const Object bystander = Secret(NewNamespace(), "first").WithFinalizer(kHold);
  admin().CreateAll({first, second, last, plain, bystander});

  Process command(CommandLine({"delete", home, away, "--drain", "--order=secret"}));
  std::vector<Object> left = {first, second, last};
  for (; !left.empty(); left.erase(left.begin())) {
    ASSERT_TRUE(WaitFor([&] { return IsTerminating(left[0]); })) << command.Stderr();
    EXPECT_EQ(std::ranges::count_if(left, IsTerminating), 1);
    EXPECT_TRUE(IsActive(home) && IsActive(away) && admin().Exists(plain.path()));
    admin().RemoveFinalizers(left[0].path());
  }
  EXPECT_EQ(command.Wait(), 0) << command.Stderr();
  EXPECT_THAT(admin().RemainingNamespaces({home, away}), IsEmpty());
  EXPECT_FALSE(IsTerminating(bystander));
}

TEST_F(Draining, CutShortItLeavesTheNamespaceActiveAndSaysWhatHolds) {
  const std::string ns = NewNamespace();
  const Object quick = ConfigMap(ns, "quick").WithFinalizer(kHold);
  admin().CreateAll({quick, ConfigMap(ns, "slow").WithFinalizer(kHold)});
  Process command(CommandLine({"delete", ns, "--drain"}));
  ASSERT_TRUE(command.WaitForOutput("on 2 objects"));
  admin().RemoveFinalizers(quick.path());
  ASSERT_TRUE(command.WaitForOutput("on 1 object"));
  command.Signal(SIGINT);
  EXPECT_EQ(command.Wait(), 128 + SIGINT);
  EXPECT_THAT(Lines(command.Stdout()),
              ElementsAre(ns + ": configmaps/quick deleted",
                          ns + ": configmaps/slow pending: it waits for example.com/hold",
                          HasSubstr("it was not deleted, but 2 of its objects were")));
  const CommandResult late = Nsctl({"delete", ns, "--drain", "--timeout=2s"});
  EXPECT_EQ(late.exit_code, 3);
  EXPECT_THAT(late.out, HasSubstr("then drain again"));
  EXPECT_TRUE(IsActive(ns));
}

TEST_F(Draining, APlanDoesNotReachANameThatWasReused) {
  const std::string ns = NewNamespace();
  const ClusterConfig cluster = plane().Config(Account::kAdmin);
  const DeletionPlan plan = PlanDeletion(cluster, {.names = {ns}}).value();
  BlankFinalizers(ns);
  const Object theirs = ConfigMap(ns, "theirs").WithFinalizer(kHold);
  admin().Create(Namespace(ns));
  admin().Create(theirs);
  EXPECT_EQ(DeleteNamespaces(cluster, plan, {.drain = true}).value().at(0).result,
            Change::Result::kSkipped);
  EXPECT_FALSE(IsTerminating(theirs));
}

TEST_F(Draining, ANamespaceThatGainsAGuardingLabelLosesNothingMore) {
  for (const bool chosen_by_label : {false, true}) {
    const std::string kept = UniqueName("kept");
    const std::string other = UniqueName("other");
    const Object first = Secret(kept, "first").WithFinalizer(kHold);
    const Object second = ConfigMap(kept, "second").WithFinalizer(kHold);
    admin().CreateAll(
        {Namespace(kept).WithLabel("batch", kept), Namespace(other).WithLabel("batch", kept)});
    admin().CreateAll({first, second});
    Process command(CommandLine(
        chosen_by_label
            ? std::vector<std::string>{"delete", "-y", "-l", "!keep,batch=" + kept, "--drain",
                                       "--order=secrets"}
            : std::vector<std::string>{"delete", kept, other, "--namespace-selector=!keep",
                                       "--drain", "--order=secrets"}));
    ASSERT_TRUE(WaitFor([&] { return IsTerminating(first); })) << command.Stderr();
    admin().Patch(Namespace(kept).path(), Namespace(kept).WithLabel("keep", "").body);
    EXPECT_EQ(command.Wait(), chosen_by_label ? 0 : 1) << command.Stderr();
    EXPECT_THAT(command.Stdout(), AllOf(HasSubstr("secrets/first pending"), HasSubstr("selector")));
    EXPECT_TRUE(IsActive(kept));
    EXPECT_FALSE(IsTerminating(second));
    EXPECT_FALSE(admin().Exists(Namespace(other).path()));
  }
}

}  // namespace
}  // namespace nsctl::test
