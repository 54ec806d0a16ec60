#include "nsctl/delete.h"

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "stuck/stuck_test.h"

namespace nsctl::test {
namespace {

class DeleteCommand : public StuckTest {
 protected:
  static bool IsActive(const std::string& ns) {
    return StringAt(admin().Get(Namespace(ns).path()), "/status/phase") == "Active";
  }
};

TEST_F(DeleteCommand, SweepsItsOwnNamespacesAndNoOthers) {
  const std::vector<std::string> names = NumberedNames(UniqueName("mine"), 12);
  admin().CreateE2eNamespaces(names);
  const Object bystander = ConfigMap(NewNamespace("theirs"), "kept");
  admin().Create(bystander);
  admin().DeleteNamespaces({names[0], StringAt(bystander.body, "/metadata/namespace")});

  std::vector<std::string> words = names;
  words.insert(words.begin(), "delete");
  const CommandResult result = Nsctl(words, Account::kController);
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("namespace " + names[11] + " deleted\n"));
  EXPECT_THAT(result.err, AllOf(HasSubstr("12/12 gone\n"), Not(HasSubstr("\r"))));
  EXPECT_THAT(admin().RemainingNamespaces(names), IsEmpty());
  EXPECT_THAT(ObjectsIn(admin(), names), IsEmpty());
  EXPECT_TRUE(admin().Exists(bystander.path()));
}

TEST_F(DeleteCommand, DrawsABarOnATerminal) {
  const std::string command = absl::StrJoin(CommandLine({"delete", NewNamespace()}), "' '");
  const CommandResult result = RunCommand({"script", "-qec", "'" + command + "'", "/dev/null"});
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.out, HasSubstr("\r\x1b[K[" + std::string(30, '#') + "] 1/1 gone"));
}

TEST_F(DeleteCommand, ADryRunCountsAndChangesNothing) {
  const std::string ns = UniqueName("dry");
  admin().CreateE2eNamespaces({ns});
  const auto preview = NsctlJson({"delete", ns, "--dry-run"}, 0);
  const boost::json::object& objects = preview.at_pointer("/namespaces/0/objects").as_object();
  EXPECT_EQ(objects.size(), 9U);
  EXPECT_EQ(objects.at("events"), 5);
  EXPECT_TRUE(IsActive(ns));
}

TEST_F(DeleteCommand, ASelectorAsksFirst) {
  const std::string ns = UniqueName("chosen");
  admin().Create(Namespace(ns).WithLabel("batch", ns));
  const auto command = CommandLine({"delete", "-l", "batch=" + ns});
  for (const char* answer : {"", "\n", "no\n"}) {
    const CommandResult declined = RunCommand(command, {.input = answer});
    EXPECT_EQ(declined.exit_code, 1);
    EXPECT_THAT(declined.err, HasSubstr("  " + ns + "\n"));
  }
  EXPECT_TRUE(IsActive(ns));
  EXPECT_EQ(RunCommand(command, {.input = "y\r\n"}).exit_code, 0);
  EXPECT_FALSE(admin().Exists(Namespace(ns).path()));
  EXPECT_THAT(RunCommand(command).err, HasSubstr("no namespace matches"));

  admin().Create(Namespace(ns).WithLabel("batch", ns));
  EXPECT_EQ(Nsctl({"delete", "-l", "batch=" + ns, "--yes"}).exit_code, 0);
  EXPECT_FALSE(admin().Exists(Namespace(ns).path()));
}

TEST_F(DeleteCommand, OneProtectedOrInvalidNameStopsEverything) {
  const std::string ns = NewNamespace();
  const std::string prod = NewNamespace("prod");
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"delete", ns, "default"},
                                             {"delete", ns, "kube-node-lease"},
                                             {"delete", ns, prod, "--protected-namespaces=" + prod},
                                             {"delete", ns, prod, "--protected-namespaces=prod-*"},
                                             {"delete", "-l", "!unset", "--yes"}}) {
    const CommandResult refused = Nsctl(words);
    EXPECT_EQ(refused.exit_code, 1);
    EXPECT_THAT(refused.err, HasSubstr("is protected"));
  }
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"delete"},
                                             {"delete", "--selector=", "--yes"},
                                             {"delete", "-l", "a=(", "--yes"},
                                             {"delete", ns, "-l", "a=b"},
                                             {"delete", ns, "a/b"},
                                             {"delete", ns, "--protected-namespaces=*-prod"}}) {
    EXPECT_EQ(Nsctl(words).exit_code, 2) << words.back();
  }
  EXPECT_EQ(StringAt(NsctlJson({"delete", "absent"}, 1), "/absent/0"), "absent");
  EXPECT_TRUE(IsActive(ns));
}

TEST_F(DeleteCommand, ExplainsWhatIsLeftAtTheTimeout) {
  const Object ns = Terminating(Namespace(UniqueName("slow")).WithFinalizer(kHold));
  const auto report = NsctlJson({"delete", ns.name(), "--timeout=1s"}, 3);
  EXPECT_EQ(StringAt(report, "/changes/0/result"), "pending");
  EXPECT_EQ(StringAt(report.at_pointer("/stuck/0/blockers").as_array().back(), "/finalizer"),
            kHold);
}

TEST_F(DeleteCommand, WaitsForABlockerToGo) {
  const std::string ns = NewNamespace();
  const Object held = ConfigMap(ns, "held").WithFinalizer(kHold);
  admin().Create(held);
  Process command(CommandLine({"delete", ns}));
  ASSERT_TRUE(command.WaitForOutput("0/1 gone, 1 blocked"));
  admin().RemoveFinalizers(held.path());
  EXPECT_EQ(command.Wait(), 0);
  EXPECT_FALSE(admin().Exists(Namespace(ns).path()));
}

TEST_F(DeleteCommand, APlanDoesNotReachANameThatWasReused) {
  const std::string ns = NewNamespace();
  const ClusterConfig cluster = plane().Config(Account::kAdmin);
  const DeletionPlan plan = PlanDeletion(cluster, {.names = {ns}}).value();
  BlankFinalizers(ns);
  admin().Create(Namespace(ns));
  EXPECT_EQ(DeleteNamespaces(cluster, plan).value().at(0).result, Change::Result::kSkipped);
  EXPECT_TRUE(IsActive(ns));
}

TEST_F(DeleteCommand, TestClusterIsRefusedBeforeDeletingIfANodeIsAlive) {
  const std::string ns = NewNamespace();
  const std::string now = absl::FormatTime("%FT%TZ", absl::Now(), absl::UTCTimeZone());
  const ScopedObject node(
      admin(), MakeObject("v1", "Node", "nodes", "", "alive")
                   .With("/status/conditions",
                         boost::json::array{boost::json::object{
                             {"type", "Ready"}, {"status", "True"}, {"lastHeartbeatTime", now}}}));
  const CommandResult refused = Nsctl({"delete", ns, "--test-cluster"});
  EXPECT_EQ(refused.exit_code, 1);
  EXPECT_THAT(refused.err, HasSubstr("alive"));
  EXPECT_TRUE(IsActive(ns));
}

}  // namespace
}  // namespace nsctl::test
