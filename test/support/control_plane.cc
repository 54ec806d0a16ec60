#include "support/control_plane.h"

#include <algorithm>
#include <array>
#include <boost/json/parse.hpp>
#include <cmath>
#include <csignal>
#include <random>
#include <stdexcept>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "fmt/format.h"

namespace nsctl::test {
namespace {

// Indexed by Account.
constexpr std::array kAccountNames = {"admin", "controller", "visitor", "whole"};

// The manager is the controller's user in one more group, so that the rights it needs to start
// do not widen the stock role that nsctl is tested with.
constexpr std::string_view kTokenFile = R"(admin{0},admin,1,system:masters
controller{0},{1},2,"system:serviceaccounts,system:serviceaccounts:kube-system"
manager{0},{1},2,"system:serviceaccounts,system:serviceaccounts:kube-system,managers"
visitor{0},visitor,3
whole{0},system:kube-controller-manager,4
)";

constexpr std::string_view kAuditPolicy = R"(apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules:
- {level: None, userGroups: ["system:masters"]}
- {level: Metadata}
)";

std::string RequireTool(std::string_view name) {
  if (auto path = FindTool(name)) return *path;
  throw std::runtime_error(fmt::format("{} is neither in KUBEBUILDER_ASSETS nor in PATH", name));
}

std::filesystem::path EtcdParent(const ControlPlaneOptions& options) {
  // /tmp is itself a tmpfs on many systems; /var/tmp never is.
  if (options.etcd_on_disk) return "/var/tmp";
  // Containers often have a /dev/shm too small for etcd's preallocated log.
  constexpr std::uintmax_t kNeededBytes = 1U << 30U;
  std::error_code error;
  const auto space = std::filesystem::space("/dev/shm", error);
  return !error && space.available >= kNeededBytes ? "/dev/shm"
                                                   : std::filesystem::temp_directory_path();
}

int ApiserverMinorVersion(const std::string& program) {
  const std::string version = RunCommand({program, "--version"}).out;
  const auto start = version.find("v1.");
  if (start == std::string::npos) throw std::runtime_error("unknown apiserver version: " + version);
  return std::stoi(version.substr(start + 3));
}

[[noreturn]] void ThrowStartFailure(std::string_view name, const Process& process) {
  constexpr std::size_t kTailBytes = 3000;
  const std::string log = process.Stderr();
  throw std::runtime_error(fmt::format("{} did not start; its log ends:\n{}", name,
                                       log.substr(log.size() - std::min(log.size(), kTailBytes))));
}

void AwaitReady(std::string_view name, Process& process, const std::function<bool()>& ready) {
  if (!WaitFor([&] { return !process.Running() || ready(); }, 2 * kPatience) || !process.Running())
    ThrowStartFailure(name, process);
}

}  // namespace

std::optional<std::string> ControlPlane::WhyUnavailable() {
  for (const char* tool : {"etcd", "kube-apiserver"}) {
    if (!FindTool(tool))
      return fmt::format("{} is neither in KUBEBUILDER_ASSETS nor in PATH", tool);
  }
  return std::nullopt;
}

ControlPlane::ControlPlane(const ControlPlaneOptions& options)
    : etcd_directory_(EtcdParent(options)), keys_(MakeLoopbackKeyPair()), port_(FreePort()) {
  std::random_device random;
  token_suffix_ = fmt::format("-{:08x}{:08x}{:08x}", random(), random(), random());
  const std::string program = RequireTool("kube-apiserver");
  etcd_url_ = fmt::format("http://127.0.0.1:{}", FreePort());
  minor_version_ = ApiserverMinorVersion(program);
  if (!options.saved_state.empty()) {
    std::filesystem::copy(options.saved_state, etcd_directory_.path(),
                          std::filesystem::copy_options::recursive);
  }
  StartEtcd();
  if (options.relay_to_etcd) {
    etcd_relay_ = std::make_unique<Relay>(ClusterConfig{.server = etcd_url_}, Duration::zero());
  }

  const std::string key = directory_.Write("server.key", keys_.key_pem);
  const std::string certificate = directory_.Write("server.crt", keys_.certificate_pem);
  const std::string tokens = directory_.Write(
      "tokens.csv", fmt::format(kTokenFile, token_suffix_,
                                "system:serviceaccount:kube-system:namespace-controller"));
  apiserver_command_ = {
      program,
      "--etcd-servers=" + (etcd_relay_ ? etcd_relay_->config().server : etcd_url_),
      "--cert-dir=" + directory_.path().string(),
      "--tls-cert-file=" + certificate,
      "--tls-private-key-file=" + key,
      "--bind-address=127.0.0.1",
      fmt::format("--secure-port={}", port_),
      "--advertise-address=127.0.0.1",
      "--endpoint-reconciler-type=none",
      "--service-cluster-ip-range=127.64.0.0/16",
      "--token-auth-file=" + tokens,
      "--authorization-mode=RBAC",
      "--service-account-key-file=" + key,
      "--service-account-signing-key-file=" + key,
      "--service-account-issuer=https://localhost",
  };
  const auto add = [this](const std::vector<std::string>& flags) {
    apiserver_command_.insert(apiserver_command_.end(), flags.begin(), flags.end());
  };
  if (!options.service_account_admission) add({"--disable-admission-plugins=ServiceAccount"});
  if (minor_version_ < 20) add({"--insecure-port=0"});
  if (options.audit) {
    add({"--audit-policy-file=" + directory_.Write("audit.yaml", kAuditPolicy).string(),
         "--audit-log-path=" + directory_.Write("audit.log", "").string()});
  }
  add(options.apiserver_flags);

  for (const Account account :
       {Account::kAdmin, Account::kController, Account::kVisitor, Account::kManager}) {
    WriteFile(Kubeconfig(account), KubeconfigText(Config(account)));
  }
  admin_ = std::make_unique<AdminClient>(Config(Account::kAdmin));
  StartApiserver();
  if (!options.saved_state.empty()) return;
  admin_->Create(
      ClusterRoleBinding("managers", "system:kube-controller-manager", "Group", "managers"));
}

void ControlPlane::StartEtcd() {
  const std::string peer_url = fmt::format("http://127.0.0.1:{}", FreePort());
  etcd_ = std::make_unique<Process>(std::vector<std::string>{
      RequireTool("etcd"), "--data-dir=" + etcd_directory_.path().string(),
      "--listen-client-urls=" + etcd_url_, "--advertise-client-urls=" + etcd_url_,
      "--listen-peer-urls=" + peer_url, "--initial-advertise-peer-urls=" + peer_url,
      "--initial-cluster=default=" + peer_url,
      // A lone member waits out one election timeout before it serves.
      "--heartbeat-interval=50", "--election-timeout=250"});
  if (!etcd_->WaitForOutput("ready to serve client requests")) ThrowStartFailure("etcd", *etcd_);
}

void ControlPlane::KillApiserver() { apiserver_->Kill(); }

void ControlPlane::StopAndSave(const std::filesystem::path& directory) {
  KillApiserver();
  etcd_->Signal(SIGTERM);
  etcd_->Wait();
  std::filesystem::copy(etcd_directory_.path(), directory,
                        std::filesystem::copy_options::recursive);
}

void ControlPlane::StartApiserver() {
  apiserver_.reset();
  apiserver_ = std::make_unique<Process>(apiserver_command_);
  AdminClient controller(Config(Account::kController));
  const auto ready = [&] {
    return admin_->Send(Method::kGet, "/readyz").ok() &&
           admin_->Send(Method::kGet, "/api/v1/namespaces/default").ok() &&
           controller.Send(Method::kGet, "/api/v1/namespaces/kube-system").ok();
  };
  AwaitReady("kube-apiserver", *apiserver_, ready);
}

SecondApiserver ControlPlane::StartSecondApiserver(const std::vector<std::string>& flags) {
  const int port = FreePort();
  // Of a repeated flag, the last counts.
  std::vector<std::string> command = apiserver_command_;
  command.push_back(fmt::format("--secure-port={}", port));
  command.insert(command.end(), flags.begin(), flags.end());
  SecondApiserver second{std::make_unique<Process>(command), Config(Account::kAdmin)};
  second.admin.server = fmt::format("https://127.0.0.1:{}", port);
  AdminClient client(second.admin);
  AwaitReady("the second kube-apiserver", *second.process,
             [&] { return client.Send(Method::kGet, "/readyz").ok(); });
  return second;
}

ClusterConfig ControlPlane::Config(Account account) const {
  ClusterConfig config;
  config.server = fmt::format("https://127.0.0.1:{}", port_);
  config.certificate_authority_pem = keys_.certificate_pem;
  config.bearer_token = kAccountNames.at(static_cast<int>(account)) + token_suffix_;
  return config;
}

std::filesystem::path ControlPlane::Kubeconfig(Account account) const {
  return directory_.path() /
         fmt::format("{}.kubeconfig", kAccountNames.at(static_cast<int>(account)));
}

std::unique_ptr<Process> ControlPlane::StartControllerManager(
    StockTuning tuning, std::optional<int> workers, const std::vector<std::string>& flags) {
  std::vector<std::string> command = {RequireTool("kube-controller-manager"),
                                      "--leader-elect=false", "--secure-port=0"};
  const auto add = [&](const std::vector<std::string>& more) {
    command.insert(command.end(), more.begin(), more.end());
  };
  if (minor_version_ < 20) add({"--port=0"});
  const bool deletes_namespaces = tuning != StockTuning::kAllButNamespaces;
  if (!deletes_namespaces) add({"--controllers=*,-namespace"});
  if (tuning == StockTuning::kWhole || !deletes_namespaces) {
    add({"--kubeconfig=" + Kubeconfig(Account::kManager).string(),
         "--use-service-account-credentials",
         "--service-account-private-key-file=" + (directory_.path() / "server.key").string(),
         "--root-ca-file=" + (directory_.path() / "server.crt").string(),
         // Otherwise it makes a folder under /usr.
         "--flex-volume-plugin-dir=" + (directory_.path() / "volume-plugins").string()});
  } else {
    ClusterConfig config = Config(Account::kController);
    config.bearer_token = "manager" + token_suffix_;
    add({"--kubeconfig=" + directory_.Write("manager.kubeconfig", KubeconfigText(config)).string(),
         "--controllers=namespace"});
  }
  if (tuning == StockTuning::kTuned) {
    add({"--concurrent-namespace-syncs=50", "--kube-api-qps=1000", "--kube-api-burst=2000"});
  }
  if (workers) add({fmt::format("--concurrent-namespace-syncs={}", *workers)});
  add(flags);

  auto manager = std::make_unique<Process>(command);
  const std::string awaited = deletes_namespaces ? "namespace" : "deployment";
  AwaitReady("kube-controller-manager", *manager, [&] {
    const std::string log = manager->Stderr();
    return absl::StrContains(log, "Caches are synced for " + awaited) ||
           absl::StrContains(log, fmt::format(R"("Caches are synced" controller="{}")", awaited));
  });
  return manager;
}

std::int64_t ControlPlane::ControllerRequests() {
  if (minor_version_ < 20) throw std::runtime_error("counting requests needs Kubernetes 1.20");
  const std::string metrics = admin_->MustSendAll({Request{.target = "/metrics"}}).front().body;
  double total = 0;
  for (const absl::string_view line : absl::StrSplit(metrics, '\n')) {
    if ((absl::StartsWith(line, "apiserver_flowcontrol_dispatched_requests_total{") ||
         absl::StartsWith(line, "apiserver_flowcontrol_rejected_requests_total{")) &&
        absl::StrContains(line, R"(flow_schema="kube-system-service-accounts")")) {
      total += std::stod(std::string(line.substr(line.rfind(' '))));
    }
  }
  return std::llround(total);
}

std::vector<boost::json::value> ControlPlane::AuditEvents() const {
  std::vector<std::string> lines = absl::StrSplit(ReadFile(directory_.path() / "audit.log"), '\n');
  // What follows the last newline is empty, or still being written.
  lines.pop_back();
  std::vector<boost::json::value> events;
  events.reserve(lines.size());
  for (const std::string& line : lines) events.push_back(boost::json::parse(line));
  return events;
}

std::string KubeconfigText(const ClusterConfig& cluster) {
  return fmt::format(R"(apiVersion: v1
kind: Config
current-context: test
contexts:
- name: test
  context:
    cluster: test
    user: test
clusters:
- name: test
  cluster:
    server: "{}"
    certificate-authority-data: "{}"
users:
- name: test
  user:
    token: "{}"
)",
                     cluster.server, absl::Base64Escape(cluster.certificate_authority_pem),
                     cluster.bearer_token);
}

}  // namespace nsctl::test
