// `nsctl delete` in the hands of a script that was written for kubectl.
#include "stuck/stuck_test.h"

namespace nsctl::test {
namespace {

using CiHabits = StuckTest;

std::string NamespaceManifest(const std::string& name) {
  return "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: " + name + "\n";
}

TEST_F(CiHabits, ManifestsNameTheNamespaces) {
  const std::vector<std::string> names = {NewNamespace(), NewNamespace(), NewNamespace()};
  const TempDir folder;
  folder.Write("app.yaml",
               "\xEF\xBB\xBF# The shop\r\n" + NamespaceManifest(names[0]) +
                   "---\n---\n{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: " +
                   names[0] + "}}\n");
  folder.Write("list.json",
               R"({"apiVersion":"v1","kind":"NamespaceList","items":[{"metadata":{"name":")" +
                   names[1] + R"("}}]})");
  folder.Write("README.md", "Not a manifest");
  const std::vector<std::string> words = {"delete", "-f", folder.path(), "--filename", "-"};
  const std::string piped = NamespaceManifest(names[2]);

  std::vector<std::string> rehearsal = words;
  rehearsal.emplace_back("--dry-run=server");
  EXPECT_THAT(RunCommand(CommandLine(rehearsal), {.input = piped}).out,
              HasSubstr("in 3 namespaces"));
  for (const std::string& ns : names) EXPECT_TRUE(IsActive(ns));
  const CommandResult result = RunCommand(CommandLine(words), {.input = piped});
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_THAT(admin().RemainingNamespaces(names), IsEmpty());
}

TEST_F(CiHabits, AManifestThatItCannotHonourDeletesNothing) {
  const std::string ns = NewNamespace();
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: other}}",
       ":6: Secret \"key\" is neither"},
      {"{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}}",
       "PersistentVolume \"disk\" is neither"},
      {"{apiVersion: servicebus.azure.com/v1, kind: Namespace, metadata: {name: bus}}",
       "Namespace \"bus\" is neither"},
      {"{apiVersion: v1, kind: Namespace}", "metadata.name is missing"},
      {"just words", "must be a mapping"},
      {NamespaceManifest("kube-system"), "protected"}};
  for (const auto& [second, cause] : cases) {
    const CommandResult result = RunCommand(CommandLine({"delete", "-f", "-"}),
                                            {.input = NamespaceManifest(ns) + "---\n" + second});
    EXPECT_NE(result.exit_code, 0) << second;
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
  EXPECT_THAT(Nsctl({"delete", "-f", "-"}).err, HasSubstr("holds no manifest"));
  EXPECT_THAT(Nsctl({"delete", ns, "-f", "-"}).err, HasSubstr("neither names nor"));
  EXPECT_TRUE(IsActive(ns));
}

TEST_F(CiHabits, AFlagOfKubectlsIsAnsweredWithWhatToDo) {
  const std::string ns = NewNamespace();
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"--force", "--now"},
      {"--grace-period=0", "--now"},
      {"--all", "-l"},
      {"--cascade=foreground", "leave it out"},
      {"-v6", "--log-level=debug"},
      {"-n", "as an argument"},
      {"--field-selector=a=b", "nsctl delete -"}};
  for (const auto& [flag, advice] : cases) {
    const CommandResult result = Nsctl({"delete", ns, flag});
    EXPECT_EQ(result.exit_code, 2) << flag;
    EXPECT_THAT(result.err, AllOf(HasSubstr("is kubectl's"), HasSubstr(advice)));
  }
  EXPECT_THAT(Nsctl({"delete", ns, "--now", "--wait=false"}).err, HasSubstr("--now needs --wait"));
  EXPECT_TRUE(IsActive(ns));
}

TEST_F(CiHabits, NowAndTheLabelEachGivePodsOneSecondDuringTheHold) {
  for (const bool is_labelled : {false, true}) {
    const std::string ns = UniqueName("preview");
    admin().Create(is_labelled ? Namespace(ns).WithLabel("nsctl/disposable", "true")
                               : Namespace(ns));
    const Object pod = Pod(ns, "web", "node-1");
    const Object key = Secret(ns, "key");
    admin().CreateAll({pod, key});
    std::vector<std::string> words = CommandLine({"delete", ns});
    words.emplace_back("--hold=1h");
    if (!is_labelled) words.emplace_back("--now");
    const Process command(words);

    ASSERT_TRUE(WaitFor([&] { return IsTerminating(pod); })) << command.Stderr();
    EXPECT_EQ(admin().Get(pod.path()).at_pointer("/metadata/deletionGracePeriodSeconds"), 1);
    EXPECT_TRUE(admin().Exists(key.path()));
    admin().Delete(pod.path() + "?gracePeriodSeconds=0");
    EXPECT_TRUE(WaitFor([&] { return !admin().Exists(key.path()); }));
  }
}

}  // namespace
}  // namespace nsctl::test
