// examples/preview_operator.cc, on the fake and on a real apiserver.
#ifdef PREVIEW_OPERATOR

#include <gmock/gmock.h>

#include <atomic>
#include <boost/json/serialize.hpp>

#include "nsctl/fake/http_server.h"
#include "support/cluster_test.h"
#include "support/process.h"

namespace nsctl::test {
namespace {

constexpr const char* kPreview = R"({"metadata":{"labels":{"preview":"yes"}}})";

class Previews : public testing::Test {
 protected:
  // Counts the names that are freed while they still have a record.
  void StartFake(fake::ServerConfig config, int previews) {
    fake_ = *fake::HttpServer::Start(std::move(config));
    kubeconfig_ = files_.Write("kubeconfig", fake_->Kubeconfig());
    fake_->With([&](fake::ApiServer& server) {
      ASSERT_TRUE(server.CreateNamespace("dns").ok());
      for (const std::string& name : NumberedNames("pr", previews)) {
        ASSERT_TRUE(server.CreateNamespace(name).ok());
        ASSERT_TRUE(server.Patch("namespaces", "", name, kPreview).ok());
        ASSERT_TRUE(server.Create("secrets", name, "password").ok());
        ASSERT_TRUE(server.Create("configmaps", "dns", name).ok());
      }
      server.OnChange([this, &server](const fake::ObjectChanged& change) {
        ++changes_;
        if (change.resource != "namespaces") return;
        if (change.kind == fake::ObjectChanged::Kind::kModified) ++namespace_writes_;
        if (change.kind != fake::ObjectChanged::Kind::kRemoved) return;
        if (server.Get("configmaps", "dns", change.name)) ++freed_too_soon_;
        ++freed_;
      });
    });
  }

  std::unique_ptr<Process> Run(const std::string& config, std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(),
                     {PREVIEW_OPERATOR, files_.Write("config.yaml", "version: 1\n" + config)});
    return std::make_unique<Process>(
        arguments, ProcessOptions{.environment = {"KUBECONFIG=" + kubeconfig_.string()}});
  }

  const TempDir files_;
  std::filesystem::path kubeconfig_;
  std::atomic<int> changes_ = 0;
  std::atomic<int> namespace_writes_ = 0;
  std::atomic<int> freed_ = 0;
  std::atomic<int> freed_too_soon_ = 0;
  std::unique_ptr<fake::HttpServer> fake_;
};

constexpr const char* kAlone = "hold: 0s\nguard_reused_names: false\nbackoff: {max: 1s}\n";

TEST_F(Previews, TheYoungAreSparedUnlessOneIsUrgent) {
  StartFake({}, 3);
  const auto program = Run(kAlone, {"3600", "pr-1"});
  ASSERT_TRUE(program->WaitForOutput("pr-1 is gone")) << program->Stderr();
  fake_->With([](fake::ApiServer& server) {
    EXPECT_EQ(server.CountTerminatingNamespaces(), 0);
    EXPECT_EQ(server.CountObjects("configmaps", "dns"), 2);
  });
  EXPECT_EQ(freed_, 1);
  EXPECT_EQ(freed_too_soon_, 0);
}

TEST_F(Previews, NoNameIsFreedBeforeItsRecordUnderFaultsAndKills) {
  constexpr int kPreviews = 40;
  StartFake({.seed = 5,
             .cost = {.round_trip = std::chrono::milliseconds(5)},
             .faults = {.server_error = 0.05,
                        .reset = 0.03,
                        .cut_body = 0.02,
                        .watch_break = 0.01,
                        .refusals = {{.resource = "configmaps", .ns = "dns", .times = 60}}}},
            kPreviews);
  int kills = 0;
  for (; freed_ < kPreviews; ++kills) {
    const int next_kill = changes_ + 45;
    const auto program = Run(kAlone, {"0"});
    ASSERT_TRUE(WaitFor([&] { return freed_ == kPreviews || changes_ >= next_kill; }))
        << program->Stderr();
  }
  EXPECT_EQ(freed_too_soon_, 0);
  RecordProperty("kills", kills);
}

TEST_F(Previews, TenThousandFitInAHundredMebibytes) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer takes memory of its own";
#endif
  constexpr int kPreviews = 10'000;
  StartFake({}, kPreviews);
  const auto program = Run("guard_reused_names: false\n", {"3600"});
  ASSERT_TRUE(WaitFor([&] { return namespace_writes_ >= kPreviews; }, std::chrono::minutes(5)));
  fake_->With([](fake::ApiServer& server) {
    for (const std::string& name : NumberedNames("pr", kPreviews)) {
      ASSERT_TRUE(server.DeleteNamespace(name).ok());
    }
  });
  ASSERT_TRUE(WaitFor([&] { return freed_ == kPreviews; }, std::chrono::minutes(10)));
  EXPECT_EQ(freed_too_soon_, 0);
  const auto mebibytes = static_cast<int>(program->PeakRssBytes() >> 20);
  EXPECT_LT(mebibytes, 100);
  RecordProperty("peak_rss_mib", mebibytes);
}

TEST_F(Previews, BesideStockTheNameOutlastsAnOperatorThatIsDown) {
  RequireControlPlane();
  if (IsSkipped() || HasFailure()) return;
  // Stock would disturb the cases that share a control plane.
  ControlPlane plane;
  AdminClient& admin = plane.admin();
  kubeconfig_ = plane.Kubeconfig(Account::kAdmin);
  admin.Create(Namespace("dns"));
  for (const char* name : {"by-hand", "urgent"}) {
    admin.Create(Namespace(name).WithLabel("preview", "yes"));
    admin.CreateAll({Secret(name, "password"), ConfigMap("dns", name)});
  }
  const auto stock = plane.StartControllerManager();
  const auto has = [&](const char* finalizer) {
    return serialize(admin.Get(Namespace("by-hand").path())).find(finalizer) != std::string::npos;
  };
  auto program = Run("", {"3600"});
  ASSERT_TRUE(WaitFor([&] { return has("previews.example.com/dns-record"); }));
  program->Kill();
  admin.DeleteNamespaces({"by-hand"});
  ASSERT_TRUE(WaitFor([&] { return !has("[\"kubernetes\"]"); }));
  EXPECT_TRUE(admin.Exists(ConfigMap("dns", "by-hand").path()));

  program = Run("", {"3600", "urgent"});
  for (const char* name : {"by-hand", "urgent"}) {
    ASSERT_TRUE(admin.WaitUntilGone({name})) << program->Stderr();
    EXPECT_FALSE(admin.Exists(ConfigMap("dns", name).path()));
  }
  EXPECT_TRUE(program->WaitForOutput("urgent is gone")) << program->Stderr();
}

}  // namespace
}  // namespace nsctl::test

#endif
