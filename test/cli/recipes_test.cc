// `nsctl run` as the child of a test suite, started by the recipes in the manual.
#include "cli/nsctl_program.h"
#include "support/cluster_test.h"

namespace nsctl::test {
namespace {

class Recipes : public ClusterTest {
 protected:
  static std::string FromTheManual(const std::string& language) {
    const std::string manual = ReadFile(SourcePath("docs/test-suites.md"));
    const std::string opening = "```" + language + "\n";
    const std::string rest = manual.substr(manual.find(opening)).substr(opening.size());
    return rest.substr(0, rest.find("```"));
  }

  static ProcessOptions As(Account account) {
    const std::string programs = std::filesystem::path(NSCTL_PROGRAM).parent_path();
    return {.environment = {"PATH=" + programs + ":/usr/bin:/bin",
                            "KUBECONFIG=" + plane().Kubeconfig(account).string()}};
  }

  // `suite` prints "testing" after the recipe, and then runs until it is killed.
  static void ExpectNsctlToServeAndFollow(const Words& suite) {
    Process parent(suite, As(Account::kAdmin));
    ASSERT_TRUE(parent.WaitForOutput("testing")) << parent.Stderr();
    const std::string ns = UniqueName("suite");
    admin().CreateE2eNamespaces({ns});
    admin().DeleteNamespaces({ns});
    EXPECT_TRUE(admin().WaitUntilGone({ns})) << parent.Stderr();
    EXPECT_THAT(parent.Stderr(), testing::Not(testing::HasSubstr("stopped")));
    parent.Kill();
    EXPECT_TRUE(WaitFor([&] { return parent.Stderr().ends_with(" stopped\n"); }))
        << parent.Stderr();

    // The visitor may not list nodes, so nsctl gives up before it is ready.
    const CommandResult refused = RunCommand(suite, As(Account::kVisitor));
    EXPECT_NE(refused.exit_code, 0);
    EXPECT_EQ(refused.out, "");
    EXPECT_THAT(refused.err, testing::HasSubstr("refusing test-cluster mode"));
  }
};

TEST_F(Recipes, Bash) {
  ExpectNsctlToServeAndFollow(
      {"bash", "-c", FromTheManual("bash") + R"(echo testing; read -r -u "${NSCTL[0]}")"});
}

TEST_F(Recipes, Go) {
  const auto go = FindTool("go");
  if (!go) GTEST_SKIP() << "go is not installed";
  const TempDir directory;
  const std::string source = directory.Write("suite.go", R"(package main
import ("bufio"; "fmt"; "os"; "os/exec"; "runtime"; "time")
func init() { runtime.LockOSThread() }
func main() {
  stops := make(chan func() error)
  go func() {
    runtime.LockOSThread() // So that the thread which starts nsctl ends here.
    stop, err := startNsctl(os.Getenv("KUBECONFIG"))
    if err != nil { panic(err) }
    stops <- stop
  }()
  defer (<-stops)()
  fmt.Println("testing")
  time.Sleep(time.Hour)
}
)" + FromTheManual("go"));
  const std::string suite = directory.path() / "suite";
  Process build({*go, "build", "-o", suite, source},
                {.environment = {"HOME=" + directory.path().string(), "CGO_ENABLED=0"}});
  ASSERT_EQ(build.Wait(std::chrono::minutes(10)), 0) << build.Stderr();
  ExpectNsctlToServeAndFollow({suite});
}

TEST_F(Recipes, ReadyIsPrintedOnceByALeaderAndByItsStandby) {
  const Words flags = {"--print-ready", "--leader-elect",
                       "--leader-elect-resource-name=" + UniqueName("ready")};
  Daemon leader(plane().Kubeconfig(Account::kAdmin), flags);
  ASSERT_TRUE(leader.WaitForOutput("watching namespaces")) << leader.Stderr();
  Daemon standby(plane().Kubeconfig(Account::kAdmin), flags);
  EXPECT_TRUE(standby.WaitForOutput("ready\n")) << standby.Stderr();
  EXPECT_EQ(leader.Stdout(), "ready\n");

  Daemon unauthorized(plane().Kubeconfig(Account::kVisitor), {"--print-ready"});
  ASSERT_TRUE(unauthorized.WaitForOutput("trouble"));
  EXPECT_EQ(unauthorized.Stdout(), "");
}

TEST_F(Recipes, AClosedPipeIsACleanStopAndNoPipeIsAMistake) {
  const auto shell = [](const char* script) {
    return RunCommand({"sh", "-c", script}, As(Account::kAdmin));
  };
  EXPECT_EQ(shell("echo | nsctl run --exit-with-stdin").exit_code, 0);
  ExpectRefusal(shell("nsctl run --exit-with-stdin </dev/null"), "needs a pipe");
}

}  // namespace
}  // namespace nsctl::test
