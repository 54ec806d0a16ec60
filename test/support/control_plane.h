// A real etcd and kube-apiserver on loopback, 1.17 to 1.34.
#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "nsctl/cluster.h"
#include "support/admin_client.h"
#include "support/certificate.h"
#include "support/files.h"
#include "support/process.h"
#include "support/relay.h"

namespace nsctl::test {

struct ControlPlaneOptions {
  // On disk etcd pays for every fsync, as in production; otherwise it lives in /dev/shm.
  bool etcd_on_disk = false;
  // Has the apiserver reach etcd through etcd_relay, which can then delay its replies.
  bool relay_to_etcd = false;
  // Records the requests of every account but the admin, for AuditEvents.
  bool audit = false;
  std::vector<std::string> apiserver_flags;
  // Starts from a copy of what StopAndSave wrote there, instead of empty.
  std::filesystem::path saved_state;
  // Refuses a pod whose service account does not exist, as real clusters do.
  bool service_account_admission = false;
};

enum class Account {
  // In system:masters.
  kAdmin,
  // kube-system's namespace-controller service account, with the stock role and nothing more.
  kController,
  // The user "visitor", who has no rights until a test binds some.
  kVisitor,
  // The user system:kube-controller-manager, with its stock role.
  kManager,
};

enum class StockTuning {
  // Only the namespace controller, as kController.
  kDefault,
  // The same, with 50 workers and a high request limit.
  kTuned,
  // All the usual controllers, each under its own service account.
  kWhole,
  // The same, less the namespace controller.
  kAllButNamespaces,
};

struct SecondApiserver {
  std::unique_ptr<Process> process;
  ClusterConfig admin;
};

class ControlPlane {
 public:
  // Why none can start on this machine, or nothing if one can.
  static std::optional<std::string> WhyUnavailable();

  // Returns once the apiserver is ready.
  explicit ControlPlane(const ControlPlaneOptions& options = {});

  AdminClient& admin() { return *admin_; }
  ClusterConfig Config(Account account) const;
  std::filesystem::path Kubeconfig(Account account) const;

  // 34 for Kubernetes 1.34.
  int minor_version() const { return minor_version_; }
  Process& apiserver() { return *apiserver_; }
  Process& etcd() { return *etcd_; }
  // Null unless it was asked for.
  Relay* etcd_relay() { return etcd_relay_.get(); }
  const std::string& etcd_url() const { return etcd_url_; }

  // kill -9. StartApiserver brings it back on the same port, and waits until it is ready.
  void KillApiserver();
  void StartApiserver();

  // One more on the same etcd, with further flags. Returns once it is ready.
  SecondApiserver StartSecondApiserver(const std::vector<std::string>& flags);

  // Ends both servers for good, and copies the cluster's content to `directory`.
  void StopAndSave(const std::filesystem::path& directory);

  // kube-controller-manager, without leader election. Returns once its workers run.
  // `workers` and `flags` override what the tuning sets.
  std::unique_ptr<Process> StartControllerManager(StockTuning tuning = StockTuning::kDefault,
                                                  std::optional<int> workers = std::nullopt,
                                                  const std::vector<std::string>& flags = {});

  // Requests of kController so far, watches included, as the apiserver's priority and fairness
  // metrics count them. Needs 1.20.
  std::int64_t ControllerRequests();

  // One audit.k8s.io Event for each request received: verb, requestURI, user, objectRef.
  std::vector<boost::json::value> AuditEvents() const;

 private:
  void StartEtcd();

  TempDir directory_;
  TempDir etcd_directory_;
  KeyPair keys_;
  // Random, so that no other user of the machine can guess a token.
  std::string token_suffix_;
  std::string etcd_url_;
  int port_ = 0;
  int minor_version_ = 0;
  std::vector<std::string> apiserver_command_;
  std::unique_ptr<Process> etcd_;
  std::unique_ptr<Relay> etcd_relay_;
  std::unique_ptr<Process> apiserver_;
  std::unique_ptr<AdminClient> admin_;
};

// A kubeconfig for the server, authority and bearer token of `cluster`.
std::string KubeconfigText(const ClusterConfig& cluster);

}  // namespace nsctl::test
