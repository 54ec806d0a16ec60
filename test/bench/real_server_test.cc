// Holds the benchmarks' instruments to the real kube-apiserver and kube-controller-manager.
#include <gmock/gmock.h>

#include <map>
#include <thread>

#include "result/json.h"
#include "stock/stock_model.h"
#include "support/cluster_test.h"

namespace nsctl::bench {
namespace {

class RealServer : public test::ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    if (plane().minor_version() != 34 || !test::FindTool("kube-controller-manager")) {
      GTEST_SKIP() << "the benchmarks are made for kube-controller-manager 1.34";
    }
  }

  // Deletes one e2e namespace, and counts the requests of the pass that finalizes it, by verb and
  // resource. A further pass begins if the watch is slow to tell that it has gone, and is left out.
  static std::map<std::string, int> TraceOneDeletion() {
    const std::string ns = UniqueName("traced");
    admin().CreateE2eNamespaces({ns});
    const std::size_t start = plane().AuditEvents().size();
    admin().DeleteNamespaces({ns});
    EXPECT_TRUE(admin().WaitUntilGone({ns}));
    std::map<std::string, int> counts;
    const std::vector<boost::json::value> events = plane().AuditEvents();
    std::map<std::string, int> until_finalize;
    for (std::size_t i = start; i < events.size(); ++i) {
      const auto field = [&](const char* pointer) { return test::StringAt(events[i], pointer); };
      // What comes before the pass's first read belongs to the controller's start.
      if (counts.empty() && field("/objectRef/name") != ns) continue;
      const bool is_discovery = field("/objectRef/resource").empty();
      if (!is_discovery && field("/objectRef/namespace") != ns) continue;
      ++counts[field("/verb") + " " + field("/objectRef/resource") + "/" +
               field("/objectRef/subresource")];
      if (field("/objectRef/subresource") == "finalize") until_finalize = counts;
    }
    return until_finalize;
  }
};

TEST_F(RealServer, StockModelSendsWhatKubeControllerManagerSends) {
  auto manager = plane().StartControllerManager();
  const std::map<std::string, int> real = TraceOneDeletion();
  manager.reset();
  ASSERT_THAT(real, testing::Contains(testing::Pair("deletecollection pods/", 1)));

  test::AdminClient client(plane().Config(test::Account::kController));
  const StockModel model(client.loop().connection(), {.hold = std::chrono::milliseconds(100)});
  bool stopping = false;
  std::thread driver([&] { client.loop().RunUntil([&] { return stopping; }); });
  const std::map<std::string, int> modelled = TraceOneDeletion();
  client.loop().connection().clock->Post([&] { stopping = true; });
  driver.join();
  EXPECT_EQ(modelled, real);
}

TEST_F(RealServer, RaceCountsTheFloorsRequestsAndResumesFromItsFile) {
  const test::TempDir out;
  const std::vector<std::string> command = {NSCTL_RACE_PROGRAM,   "--workloads=burst",
                                            "--contenders=floor", "--scale=0.01",
                                            "--repeats=1",        "--out=" + out.path().string()};
  for (int attempt = 0; attempt < 2; ++attempt) {
    const test::CommandResult result = test::RunCommand(command);
    ASSERT_EQ(result.exit_code, 0) << result.err;
  }
  const std::vector<Result> results = LoadResults(out.path() / "results.json");
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(results[0].namespaces, 5);
  EXPECT_EQ(results[0].shape.at("replicasets.apps"), 1);
  ASSERT_EQ(results[0].runs.size(), 1);
  // Nine types and a finalize.
  EXPECT_EQ(results[0].runs[0].figures.at("requests_per_namespace"), 10);
  EXPECT_EQ(results[0].runs[0].figures.at("leaked_objects"), 0);
  EXPECT_TRUE(std::filesystem::exists(out.path() / "burst.svg"));
}

}  // namespace
}  // namespace nsctl::bench
