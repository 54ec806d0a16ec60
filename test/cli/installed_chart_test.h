// The fixture for cases that install the chart with Helm. They share a control plane, which is not
// that of the other cases, since the chart's admission policies would disturb those.
#pragma once

#include <memory>

#include "cli/chart_test.h"
#include "support/fence.h"

namespace nsctl::test {

class InstalledChartTest : public ChartTest {
 protected:
  static void TearDownTestSuite() { plane_.reset(); }

  void SetUp() override {
    ChartTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    if (!plane_) StartControlPlane();
    if (plane_->minor_version() < 30) GTEST_SKIP() << "admission policies need 1.30";
    home_ = NewNamespace("ops");
  }

  void TearDown() override {
    if (home_.empty()) return;
    HelmResult({"uninstall", release_, "--no-hooks"});
    RemoveFenceAtOnce();
  }

  static AdminClient& admin() { return plane_->admin(); }

  static std::string NewNamespace(const std::string& stem) {
    static int count = 0;
    std::string name = stem + "-" + std::to_string(++count);
    admin().Create(Namespace(name));
    return name;
  }

  static void RemoveFenceAtOnce() {
    for (const Object& part : {FenceBinding(), FencePolicy()}) {
      admin().Send(Method::kDelete, part.path());
    }
  }

  static CommandResult NsctlAsAdmin(const Words& words) {
    return RunCommand(NsctlCommand(words, {"--kubeconfig", plane_->Kubeconfig(Account::kAdmin)}));
  }

  CommandResult HelmResult(Words words) const {
    words.insert(words.end(),
                 {"--namespace", home_, "--kubeconfig", plane_->Kubeconfig(Account::kAdmin)});
    return Helm(words);
  }

  // These three return what Helm printed, with the chart's notes, and throw if it fails.
  std::string MustHelm(const Words& words) const {
    const CommandResult result = HelmResult(words);
    if (result.exit_code != 0) throw std::runtime_error("helm " + words[0] + ": " + result.err);
    return result.out;
  }
  std::string Install(const std::string& values = "") const {
    return MustHelm({"install", release_, chart_, "--set", values});
  }
  std::string Upgrade(const std::string& values = "") const {
    return MustHelm({"upgrade", release_, chart_, "--reuse-values", "--set", values});
  }

  AdminClient ClientOf(const std::string& account) const {
    ClusterConfig cluster = plane_->Config(Account::kAdmin);
    cluster.bearer_token = AccountToken(admin(), home_, account);
    return AdminClient(cluster);
  }

  // What `helm test` runs.
  CommandResult CheckAsPod() const {
    PodInputs pod = ControllerInputs(admin(), home_);
    pod.arguments.front() = "check";
    return RunCommand(CommandOf(*plane_, pod, {}));
  }

  // Waits for the authorizer and for admission, which learn of an install from watches.
  testing::AssertionResult CheckComesToSay(const std::string& text) const {
    CommandResult result;
    if (WaitFor([&] {
          result = CheckAsPod();
          return result.exit_code == 0 && result.out.find(text) != std::string::npos;
        })) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << result.out << result.err;
  }

  testing::AssertionResult ComesToWorkFencedAndConfined() const {
    AdminClient account = ClientOf("nsctl");
    if (!WaitUntilConfined(admin(), account, Secret(home_, "bait"))) {
      return testing::AssertionFailure() << "the account may delete in a live namespace";
    }
    return CheckComesToSay("ok       the cluster is fenced");
  }

  Process StartController() const {
    return Process(CommandOf(*plane_, ControllerInputs(admin(), home_),
                             {"--hold=200ms", "--metrics-bind-address=127.0.0.1:0"}));
  }

  static inline std::unique_ptr<ControlPlane> plane_;
  std::string home_;
  std::string release_ = "nsctl";

 private:
  // Without NamespaceLifecycle, a case can make a late object whenever it likes.
  static void StartControlPlane() {
    plane_ = std::make_unique<ControlPlane>(
        ControlPlaneOptions{.apiserver_flags = {"--disable-admission-plugins=NamespaceLifecycle"}});
    admin().Create(StockAccount());
    admin().InstallCrds({Crd("monitoring.coreos.com", "PodMonitor"),
                         Crd("monitoring.coreos.com", "PrometheusRule")});
  }
};

}  // namespace nsctl::test
