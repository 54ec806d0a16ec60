// kill -9 in mid-burst loses nothing.
#include "controller/fixture.h"

namespace nsctl::test {
namespace {

class Crash : public ControllerTest {
 protected:
  // Slow enough that the kill is sure to come while there is work left.
  static std::unique_ptr<Process> RunNsctl(const std::string& qps) {
    return std::make_unique<Process>(std::vector<std::string>{
        NSCTL_COMMAND, "run", "--kubeconfig=" + plane().Kubeconfig(Account::kController).string(),
        "--hold=200ms", "--qps=" + qps, "--burst=5"});
  }

  static std::vector<std::string> BeginBurst(const std::string& prefix) {
    auto names = NumberedNames(prefix, 30);
    admin().CreateE2eNamespaces(names);
    admin().InstallCrds({Crd(prefix + ".example.com", "Widget")});
    for (const auto& ns : names)
      admin().Create(CustomObject(prefix + ".example.com", "Widget", ns, "w"));
    admin().DeleteNamespaces(names);
    return names;
  }

  static void WaitForMidBurst(const std::vector<std::string>& names) {
    const auto secrets = [] { return admin().ListMetadata("/api/v1/secrets").size(); };
    const std::size_t before = secrets();
    ASSERT_TRUE(WaitFor([&] { return secrets() < before; }));
    ASSERT_THAT(admin().RemainingNamespaces(names), testing::Not(IsEmpty()));
  }
};

TEST_F(Crash, OfNsctlLeaksNothing) {
  const auto names = BeginBurst("killed");
  auto nsctl = RunNsctl("80");
  WaitForMidBurst(names);
  nsctl->Kill();
  nsctl = RunNsctl("1000");
  ExpectGoneWithoutLeaks(names);
}

TEST_F(Crash, OfTheApiserverLeaksNothing) {
  const auto names = BeginBurst("restarted");
  const auto nsctl = RunNsctl("80");
  WaitForMidBurst(names);
  plane().KillApiserver();
  plane().StartApiserver();
  ExpectGoneWithoutLeaks(names);
}

}  // namespace
}  // namespace nsctl::test
