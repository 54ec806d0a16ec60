// A printed command may be pasted long after, when the names have other owners.
#include "stuck/stuck_test.h"

namespace nsctl::test {
namespace {

using Pins = StuckTest;

TEST_F(Pins, TakeAnyLongEnoughStartOfTheUid) {
  const std::string ns = NewNamespace();
  const std::string uid = StringAt(admin().Get(Namespace(ns).path()), "/metadata/uid");
  for (const std::string& bad : {ns + "@", ns + "@" + uid.substr(0, 7), "@" + uid}) {
    EXPECT_EQ(Nsctl({"delete", bad}).exit_code, 2) << bad;
  }
  EXPECT_EQ(StringAt(NsctlJson({"explain", "namespace/" + Pinned(ns)}, 0), "/namespaces/0/uid"),
            uid);
  EXPECT_EQ(StringAt(NsctlJson({"explain", ns + "@elsewhere"}, 0), "/namespaces/0/state"),
            "absent");
  EXPECT_EQ(StringAt(NsctlJson({"delete", ns + "@elsewhere"}, 1), "/absent/0"), ns + "@elsewhere");
  EXPECT_TRUE(IsActive(ns));
  EXPECT_EQ(Nsctl({"delete", ns + "@" + uid, Pinned(ns)}).out, "namespace " + ns + " deleted\n");
}

TEST_F(Pins, NoCommandThatWasPrintedTouchesTheNextOwnerOfTheName) {
  const std::vector<std::string> names = NumberedNames(UniqueName("pinned"), 5);
  const auto held = [](const std::string& ns) {
    return ConfigMap(ns, "held").WithFinalizer(kHold);
  };
  for (const std::string& ns : names) admin().Create(Namespace(ns).WithLabel("batch", names[0]));
  for (std::size_t i = 1; i < names.size(); ++i) Terminating(held(names[i]));
  admin().DeleteNamespaces(names);
  const std::string selector = "--selector=batch=" + names[0];
  std::vector<std::string> commands =
      CommandsIn(Nsctl({"explain", selector}).out + Nsctl({"explain", selector, "--detail"}).out +
                 Nsctl({"unstick", selector, "--finalizer=example.com/hold"}).out +
                 Nsctl({"delete", names[1], "--timeout=1s"}).out);
  commands.push_back(StringAt(FirstBlocker(names[0]), "/next_step"));
  ASSERT_THAT(commands, testing::SizeIs(10));

  for (const std::string& ns : names) {
    if (ns != names[0]) admin().RemoveFinalizers(held(ns).path());
    BlankFinalizers(ns);
    admin().Create(Namespace(ns).WithLabel("batch", names[0]));
    Terminating(held(ns));
  }
  admin().DeleteNamespaces({names.begin() + 1, names.end()});
  for (const std::string& command : commands) Paste(command + " --yes");
  EXPECT_TRUE(IsActive(names[0]));
  for (const std::string& ns : names) EXPECT_TRUE(admin().Exists(held(ns).path())) << ns;
}

TEST_F(Pins, TheCommandOfAnUnstickPlanDoesJustWhatThePlanShowed) {
  const std::string finalizer = "example.com/" + UniqueName("planned");
  const auto strand = [&](const std::string& ns) {
    Object object = Terminating(ConfigMap(ns, "held").WithFinalizer(finalizer));
    admin().DeleteNamespaces({ns});
    return object;
  };
  const std::string ns = NewNamespace();
  const Object unseen = Secret(ns, "unseen").WithFinalizer(finalizer);
  admin().Create(unseen);
  const Object shown = strand(ns);
  const std::string first =
      CommandsIn(Nsctl({"unstick", "--all", "--finalizer=" + finalizer}).out).at(0);

  const Object newcomer = strand(NewNamespace());
  admin().Delete(unseen.path());
  const CommandResult stale = Paste(first);
  EXPECT_EQ(stale.exit_code, 1);
  EXPECT_THAT(stale.err, HasSubstr("nothing was changed"));
  EXPECT_TRUE(admin().Exists(shown.path()) && admin().Exists(unseen.path()));

  EXPECT_EQ(Paste(CommandsIn(stale.out).at(0)).exit_code, 0);
  EXPECT_FALSE(admin().Exists(shown.path()) || admin().Exists(unseen.path()));
  EXPECT_TRUE(admin().Exists(newcomer.path()));
}

}  // namespace
}  // namespace nsctl::test
