#include "race/contenders.h"

#include <stdexcept>

#include "absl/strings/str_replace.h"
#include "fmt/format.h"
#include "fmt/ranges.h"

namespace nsctl::bench {
namespace {

using test::StockTuning;

std::unique_ptr<test::Process> StartNsctl(test::ControlPlane& plane, const Workload& workload,
                                          const Contender& contender,
                                          const std::filesystem::path& kubeconfig) {
  std::vector<std::string> command = {contender.program, "run",
                                      "--kubeconfig=" + kubeconfig.string()};
  if (workload.test_cluster) command.emplace_back("--test-cluster");
  if (contender.kind.clears_early) command.emplace_back("--clear-early");
  // Another program may be too old to know the flag.
  if (workload.declared_alone && !contender.kind.beside_stock && !contender.other_program)
    command.emplace_back("--guard-reused-names=false");
  command.insert(command.end(), contender.flags.begin(), contender.flags.end());
  const std::int64_t listed_and_watching = plane.ControllerRequests() + 2;
  auto process = std::make_unique<test::Process>(command);
  if (!test::WaitFor([&] {
        return !process->Running() || plane.ControllerRequests() >= listed_and_watching;
      }) ||
      !process->Running()) {
    throw std::runtime_error("nsctl did not start: " + process->Stderr());
  }
  return process;
}

// Returns the token of a confined account. That is in kube-system and has the stock role, so that
// its requests are queued and counted as those of every other contender.
std::string ConfinedToken(test::ControlPlane& plane, const test::TempDir& scratch) {
  const std::string policy =
      absl::StrReplaceAll(test::ReadFile("chart/files/confinement.yaml"),
                          {{"$(NSCTL_NAMESPACE)", "kube-system"}, {"$(NSCTL_ACCOUNT)", "nsctl"}});
  const test::CommandResult created = test::RunCommand(
      {test::FindTool("kubectl").value(), "create", "--filename=-", "--validate=false",
       "--cache-dir", scratch.path(), "--kubeconfig", plane.Kubeconfig(test::Account::kAdmin)},
      {.input = policy});
  if (created.exit_code != 0) throw std::runtime_error("cannot confine nsctl: " + created.err);

  const test::Object account =
      test::MakeObject("v1", "ServiceAccount", "serviceaccounts", "kube-system", "nsctl");
  plane.admin().CreateAll(
      {account, test::ClusterRoleBinding("nsctl", "system:controller:namespace-controller", "User",
                                         "system:serviceaccount:kube-system:nsctl")});
  ClusterConfig cluster = plane.Config(test::Account::kController);
  cluster.bearer_token =
      test::StringAt(plane.admin().Create(
                         {account.path() + "/token",
                          {{"apiVersion", "authentication.k8s.io/v1"}, {"kind", "TokenRequest"}}}),
                     "/status/token");
  test::AdminClient confined(cluster);
  const test::Object bait = test::Secret("default", "bait");
  if (!test::WaitFor([&] {
        plane.admin().Send(Method::kPost, bait.collection, bait.body);
        return confined.Send(Method::kDelete, bait.path()).body.find("nsctl-confinement") !=
               std::string::npos;
      })) {
    throw std::runtime_error("the confinement has no effect");
  }
  return cluster.bearer_token;
}

}  // namespace

std::string Contender::Name() const {
  std::vector<std::string> words = {std::string(kind.name)};
  if (other_program) words.push_back(program);
  words.insert(words.end(), flags.begin(), flags.end());
  return fmt::format("{}", fmt::join(words, " "));
}

bool CanRace(const ContenderKind& kind, const Workload& workload) {
  if (workload.test_cluster) return kind.runner == Runner::kNsctl && !kind.beside_stock;
  // A floor waits for nothing to go, and knows nothing of what a manager adds.
  if (kind.runner == Runner::kFloor) {
    return workload.stuck_neighbours == 0 && workload.stuck_for == Duration::zero() &&
           !workload.live();
  }
  // Its request limit would be that of every other controller too.
  return !(kind.tuned && workload.live());
}

Entrant::Entrant(test::ControlPlane& plane, const Workload& workload, const Contender& contender) {
  const ContenderKind& kind = contender.kind;
  if (kind.fenced) fence_.emplace(plane);
  ClusterConfig route = plane.Config(test::Account::kController);
  if (kind.confined) route.bearer_token = ConfinedToken(plane, directory_);
  if (workload.round_trip > Duration::zero())
    route = relay_.emplace(route, workload.round_trip).config();
  const StockTuning stock = workload.live() ? StockTuning::kWhole
                            : kind.tuned    ? StockTuning::kTuned
                                            : StockTuning::kDefault;
  switch (kind.runner) {
    case Runner::kNsctl:
      if (kind.beside_stock || workload.live()) {
        neighbour_ = plane.StartControllerManager(
            kind.beside_stock ? stock : StockTuning::kAllButNamespaces);
      }
      process_ = StartNsctl(plane, workload, contender,
                            directory_.Write("kubeconfig", test::KubeconfigText(route)));
      break;
    case Runner::kStock:
      process_ = plane.StartControllerManager(stock, std::nullopt, {"--master=" + route.server});
      break;
    case Runner::kFloor:
      floor_.emplace(route, workload, kind.clears_early);
      break;
  }
}

void Entrant::Check() {
  if (floor_) floor_->Check();
  if ((process_ && !process_->Running()) || (neighbour_ && !neighbour_->Running()))
    throw std::runtime_error("the controller exited");
}

}  // namespace nsctl::bench
