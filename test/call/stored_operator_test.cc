// The preview operator that release 0.3.0 had as an example, on the fake and on a real apiserver.
#ifdef STORED_OPERATOR

#include <gmock/gmock.h>

#include <csignal>

#include "nsctl/fake/http_server.h"
#include "support/cluster_test.h"
#include "support/process.h"

namespace nsctl::test {
namespace {

constexpr const char* kRecordFinalizer = "previews.example.com/dns-record";
constexpr const char* kQuickConfig = "version: 1\nhold: 0s\nguard_reused_names: false\n";

class PreviewOperator : public ClusterTest, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    if (GetParam()) {
      ClusterTest::SetUp();
      if (IsSkipped() || HasFailure()) return;
      kubeconfig_ = plane().Kubeconfig(Account::kAdmin);
      client_.emplace(plane().Config(Account::kAdmin));
    } else {
      fake_ = *fake::HttpServer::Start();
      kubeconfig_ = files_.Write("kubeconfig", fake_->Kubeconfig());
      client_.emplace(fake_->cluster());
    }
  }

  std::string NewPreview() {
    std::string name = UniqueName("preview");
    client_->Create(Namespace(name).WithFinalizer(kRecordFinalizer));
    client_->Create(Secret(name, "password"));
    files_.Write(name, "192.0.2.1");
    return name;
  }

  std::unique_ptr<Process> Run(const std::string& patience, const std::vector<std::string>& names) {
    std::vector<std::string> command = {STORED_OPERATOR, config_, files_.path(), patience};
    command.insert(command.end(), names.begin(), names.end());
    return std::make_unique<Process>(
        command, ProcessOptions{.environment = {"KUBECONFIG=" + kubeconfig_.string()}});
  }

  bool HasRecord(const std::string& name) const { return exists(files_.path() / name); }

  const TempDir files_;
  const std::filesystem::path config_ = files_.Write("config.yaml", kQuickConfig);
  std::filesystem::path kubeconfig_;
  std::unique_ptr<fake::HttpServer> fake_;
  std::optional<AdminClient> client_;
};

TEST_P(PreviewOperator, EndsAPreviewAndItsRecordAndNothingElse) {
  const std::string ended = NewPreview();
  const std::string other = NewPreview();
  client_->DeleteNamespaces({other});
  const auto program = Run("0", {ended});
  ASSERT_EQ(program->Wait(), 0) << program->Stderr();
  EXPECT_THAT(program->Stdout(), testing::StartsWith(ended + " is gone\n"));
  EXPECT_THAT(program->Stdout(),
              testing::HasSubstr("nsctl_namespaces_finished_total{outcome=\"finalized\"} 1"));
  EXPECT_FALSE(client_->Exists(Namespace(ended).path()));
  EXPECT_FALSE(HasRecord(ended));
  EXPECT_TRUE(client_->Exists(Secret(other, "password").path()));
  EXPECT_TRUE(HasRecord(other));
}

TEST_P(PreviewOperator, LearnsTheNameOfAFinalizerThatIsStuck) {
  const std::string ns = NewPreview();
  const Object held = ConfigMap(ns, "held").WithFinalizer("example.com/hold");
  client_->Create(held);
  client_->Delete(held.path());
  const auto program = Run("1", {ns});
  ASSERT_EQ(program->Wait(), 3) << program->Stderr();
  EXPECT_THAT(program->Stdout(),
              testing::StartsWith(ns + " is stuck\n" +
                                  "  object_finalizer configmaps/held example.com/hold\n"));
  EXPECT_TRUE(HasRecord(ns));

  const auto patient = Run("0", {ns});
  ASSERT_TRUE(WaitFor([&] { return !client_->Exists(Secret(ns, "password").path()); }));
  client_->RemoveFinalizers(held.path());
  EXPECT_EQ(patient->Wait(), 0) << patient->Stderr();
  EXPECT_FALSE(HasRecord(ns));
}

TEST_P(PreviewOperator, KeepsItsFinalizerUntilItsCleanUpHasWorked) {
  const std::string ns = NewPreview();
  // A folder with something in it cannot be removed.
  std::filesystem::remove(files_.path() / ns);
  std::filesystem::create_directories(files_.path() / ns / "obstacle");
  const auto failing = Run("0", {ns});
  ASSERT_TRUE(failing->WaitForOutput("not empty")) << failing->Stderr();
  files_.Write("config.yaml", std::string(kQuickConfig) + "client: {qps: 500}\n");
  failing->Signal(SIGHUP);
  EXPECT_TRUE(failing->WaitForOutput("new limits: OK")) << failing->Stderr();
  failing->Kill();
  EXPECT_TRUE(client_->Exists(Namespace(ns).path()));

  std::filesystem::remove(files_.path() / ns / "obstacle");
  // On a busy machine the clean-up may outlast the patience, and is then reported as stuck.
  EXPECT_TRUE(WaitFor([&] { return Run("1", {ns})->Wait() == 0; }));
  EXPECT_FALSE(client_->Exists(Namespace(ns).path()));
  EXPECT_FALSE(HasRecord(ns));
}

INSTANTIATE_TEST_SUITE_P(On, PreviewOperator, testing::Bool(),
                         [](const auto& real) { return real.param ? "Real" : "Fake"; });

}  // namespace
}  // namespace nsctl::test

#endif
