// Where a cluster is and how to authenticate to it.
#pragma once

#include <chrono>
#include <filesystem>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace nsctl {

// A program that prints a credential, by Kubernetes' ExecCredential protocol.
// It runs at the first request, and again when its credential expires or is
// refused. It shares this process's stderr, where plugins print login prompts.
struct ExecPlugin {
  // Looked up in PATH unless it contains a slash. No shell is involved.
  std::string command;
  std::vector<std::string> args;
  // Added to this process's environment.
  std::map<std::string, std::string> env;

  // This, or "client.authentication.k8s.io/v1beta1".
  std::string api_version = "client.authentication.k8s.io/v1";

  // Whether the plugin may read this process's stdin.
  bool interactive = false;

  // Whether the plugin is told the server and its certificate authority, and
  // with them `cluster_config_json`, if that is set.
  bool provide_cluster_info = false;
  std::string cluster_config_json;

  // Added to the error when the command is not found.
  std::string install_hint;

  // The plugin is killed after this long. The default leaves time for a login.
  // Its first run does not count towards the timeouts of the requests that wait.
  std::chrono::milliseconds timeout = std::chrono::minutes(5);

  // Why it may not run, as when the user's kuberc says so. Connecting then fails, if it is needed.
  std::string forbidden;
};

// Whom requests act as, in place of whoever logged in. The login needs the "impersonate" right.
struct Impersonation {
  // Empty means no impersonation; the other fields must then be empty too.
  std::string user;
  std::string uid;
  std::vector<std::string> groups;
  std::map<std::string, std::vector<std::string>> extra;
};

struct ClusterConfig {
  // "https://host:port", optionally with a path prefix. An "http://" server is
  // sent no credentials.
  std::string server;

  // PEM certificates to trust. Empty means the system's trust store.
  std::string certificate_authority_pem;

  std::string bearer_token;

  // A PEM client certificate and its key: both or neither.
  std::string client_certificate_pem;
  std::string client_key_pem;

  // Most connections open at once, not counting watches and urgent requests. Further requests wait.
  // By default only ClientConfig::max_in_flight bounds them.
  int max_connections = std::numeric_limits<int>::max();

  // A file that contains the token, read again every 50 seconds and after a 401. `bearer_token`
  // then serves only until the file can first be read.
  std::filesystem::path bearer_token_file;

  // Not run if a token, a token file or a client certificate is given.
  std::optional<ExecPlugin> exec;

  // The name that the server's certificate must bear. Empty means its host.
  std::string tls_server_name;

  // Accepts any certificate, so anyone on the path can take the credentials.
  bool insecure_skip_tls_verify = false;

  // "http://", "https://" or "socks5://", then "[user:password@]host[:port]".
  // Empty means no proxy: only LoadKubeconfig reads HTTPS_PROXY and NO_PROXY.
  std::string proxy_url;

  // Where the client certificate and key above were read from. If these files contain just those
  // when a connection is opened, they are read again every 50 seconds and after a 401, so that they
  // can be replaced.
  std::filesystem::path client_certificate_file;
  std::filesystem::path client_key_file;

  Impersonation impersonate;

  // The kubeconfig's name for all this, to show to people. Empty in a pod.
  std::string context;

  // Where the certificate authority was read from. If the file contains just that when a connection
  // is opened, it is read again for later sockets, so that it can be replaced.
  std::filesystem::path certificate_authority_file;
};

struct KubeconfigOptions {
  // The file to read, alone. Empty means what kubectl does: the files in
  // KUBECONFIG, else ~/.kube/config, else the pod's service account.
  std::filesystem::path path;

  // The context to use. Empty means current-context.
  std::string context;

  // Where a pod's service account is mounted.
  std::filesystem::path service_account_directory = "/var/run/secrets/kubernetes.io/serviceaccount";
};

// Errors name the file and the cause in one line, and never contain a credential.
absl::StatusOr<ClusterConfig> LoadKubeconfig(const KubeconfigOptions& options = {});

}  // namespace nsctl
