// Finds, merges and reads kubeconfig files as kubectl does.
#include <fmt/format.h>
#include <unistd.h>

#include <boost/json/parse.hpp>
#include <ctime>
#include <map>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/file.h"
#include "base/yaml_file.h"
#include "net/auth/credential.h"
#include "net/auth/exec_plugin.h"
#include "net/auth/kubeconfig_section.h"
#include "net/auth/kuberc.h"
#include "net/auth/proxy_environment.h"
#include "net/http/dial.h"
#include "nsctl/cluster.h"

namespace nsctl::auth {
namespace {

using NamedSections = std::map<std::string, Section>;

std::string QuotedName(const std::string& name) {
  return "\"" + absl::Utf8SafeCHexEscape(name.substr(0, 256)) + "\"";
}

// The first file to define a name supplies its whole entry.
void MergeEntries(const Section& file, const std::string& kind, NamedSections& merged) {
  std::set<std::string> seen;
  for (const Section& entry : file.Children(kind + "s")) {
    const std::string name = entry.Text("name");
    if (!seen.insert(name).second) {
      entry.Refuse("name", fmt::format("{} {} is defined twice", kind, QuotedName(name)));
    }
    merged.emplace(name, entry.Child(kind));
  }
}

ExecPlugin ReadExec(const Section& exec, const Section& cluster) {
  ExecPlugin plugin{.command = exec.Text("command"),
                    .args = exec.Texts("args"),
                    .api_version = exec.Text("apiVersion"),
                    .provide_cluster_info = exec.Flag("provideClusterInfo"),
                    .install_hint = exec.Text("installHint")};
  if (plugin.command.find('/') != std::string::npos) plugin.command = exec.Path("command");
  for (const Section& variable : exec.Children("env")) {
    plugin.env[variable.Text("name")] = variable.Text("value");
  }
  for (const Section& extension : cluster.Children("extensions")) {
    if (extension.Text("name") == "client.authentication.k8s.io/exec") {
      plugin.cluster_config_json = extension.Json("extension");
    }
  }
  if (const absl::Status valid = ValidateExecPlugin(plugin); !valid.ok()) {
    exec.Refuse("apiVersion", std::string(valid.message()));
  }

  std::string mode = exec.Text("interactiveMode");
  if (mode.empty() && plugin.api_version.ends_with("beta1")) mode = "IfAvailable";
  if (mode != "Never" && mode != "IfAvailable" && mode != "Always") {
    exec.Refuse("interactiveMode", "exec: interactiveMode must be Never, IfAvailable or Always");
  }
  plugin.interactive = mode != "Never" && isatty(STDIN_FILENO) == 1;
  if (mode == "Always" && !plugin.interactive) {
    exec.Refuse("interactiveMode", "exec: interactiveMode is Always, but stdin is no terminal");
  }
  plugin.forbidden = WhyKubercForbids(plugin.command);
  return plugin;
}

Impersonation ReadImpersonation(const Section& user) {
  Impersonation as{user.Text("as"), user.Text("as-uid"), user.Texts("as-groups")};
  const Section extra = user.Child("as-user-extra");
  for (const std::string& key : extra.Keys()) as.extra[key] = extra.Texts(key);
  return as;
}

// False too if it is no JWT; the server is the judge of that.
bool HasExpired(const std::string& jwt) {
  const std::vector<std::string> parts = absl::StrSplit(jwt, '.');
  std::string payload;
  if (parts.size() != 3 || !absl::WebSafeBase64Unescape(parts[1], &payload)) return false;
  boost::system::error_code error;
  const boost::json::value claims = boost::json::parse(payload, error);
  const boost::json::value* const expiry = claims.find_pointer("/exp", error);
  return expiry != nullptr && expiry->is_int64() && expiry->get_int64() <= std::time(nullptr);
}

// Refreshing would spend the refresh token, and so mean rewriting the user's kubeconfig.
std::string ReadIdToken(const Section& provider) {
  if (provider.Text("name") != "oidc") {
    provider.Refuse("name",
                    "auth-provider " + QuotedName(provider.Text("name")) +
                        " is not supported, nor by kubectl since 1.26; use its exec plugin");
  }
  const Section config = provider.Child("config");
  std::string token = config.Text("id-token");
  if (token.empty() || HasExpired(token)) {
    config.Refuse("id-token",
                  "the oidc id-token is missing or has expired; run any kubectl command to refresh "
                  "it, or use the kubelogin plugin");
  }
  return token;
}

void ReadUser(const Section& user, const Section& cluster, ClusterConfig& config) {
  // Ignoring these would act as someone other than the file says.
  for (const char* key : {"username", "password"}) {
    if (user.Has(key)) {
      user.Refuse(key, fmt::format("{} is not supported, nor by Kubernetes since 1.19; use a "
                                   "token, a client certificate or an exec plugin",
                                   key));
    }
  }
  config.impersonate = ReadImpersonation(user);
  const bool provided = user.Has("auth-provider") && !user.Has("token") && !user.Has("tokenFile");
  const absl::StatusOr<std::string> token =
      CleanToken(provided ? ReadIdToken(user.Child("auth-provider")) : user.Text("token"));
  if (!token.ok()) user.Refuse("token", std::string(token.status().message()));
  config.bearer_token = token.value_or("");
  config.bearer_token_file = user.Path("tokenFile");
  if (config.bearer_token.empty() && !config.bearer_token_file.empty()) {
    const absl::Status readable = ReadTokenFile(config.bearer_token_file).status();
    if (!readable.ok()) user.Refuse("tokenFile", std::string(readable.message()));
  }
  config.client_certificate_pem = user.FileOrData("client-certificate");
  config.client_key_pem = user.FileOrData("client-key");
  // A pipe cannot be read twice.
  std::error_code unreadable;
  if (is_regular_file(user.Path("client-certificate"), unreadable) &&
      is_regular_file(user.Path("client-key"), unreadable)) {
    config.client_certificate_file = user.Path("client-certificate");
    config.client_key_file = user.Path("client-key");
  }
  if (user.Has("exec")) config.exec = ReadExec(user.Child("exec"), cluster);
}

ClusterConfig ReadCluster(const Section& cluster) {
  ClusterConfig config{.server = cluster.Text("server"),
                       .certificate_authority_pem = cluster.FileOrData("certificate-authority"),
                       .tls_server_name = cluster.Text("tls-server-name"),
                       .insecure_skip_tls_verify = cluster.Flag("insecure-skip-tls-verify"),
                       .proxy_url = cluster.Text("proxy-url")};
  if (config.server.empty()) cluster.Refuse("server", "the cluster has no server");
  // As for `kubectl proxy`, unless something says that the server speaks TLS.
  if (config.server.find("://") == std::string::npos) {
    const bool has_tls =
        !config.certificate_authority_pem.empty() || config.insecure_skip_tls_verify;
    config.server.insert(0, has_tls ? "https://" : "http://");
  }
  std::error_code unreadable;
  if (is_regular_file(cluster.Path("certificate-authority"), unreadable)) {
    config.certificate_authority_file = cluster.Path("certificate-authority");
  }
  return config;
}

// Applies the proxy variables, and makes the checks that connecting would, while
// the error can still say where the settings came from.
absl::StatusOr<ClusterConfig> CompleteConfig(ClusterConfig config, const std::string& origin) {
  const absl::StatusOr<http::Url> server = http::ParseUrl(config.server);
  if (server.ok() && config.proxy_url.empty()) {
    config.proxy_url = ProxyFromEnvironment(*server);
    const absl::Status valid = http::ParseUrl(config.proxy_url).status();
    if (!config.proxy_url.empty() && !valid.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(
          server->scheme == http::Scheme::kHttps ? "HTTPS" : "HTTP", "_PROXY: ", valid.message()));
    }
  }
  if (const absl::Status valid = http::MakeRoute(config).status(); !valid.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(origin, ": ", valid.message()));
  }
  return config;
}

absl::StatusOr<ClusterConfig> LoadServiceAccount(const std::filesystem::path& directory,
                                                 const std::string& host, const std::string& port) {
  const std::string origin = "the pod's service account";
  const auto authority = text::ReadSmallFile(directory / "ca.crt", kMaxCredentialBytes);
  absl::Status status = ReadTokenFile(directory / "token").status();
  status.Update(authority.status());
  if (status.ok() && authority->empty()) status = absl::InvalidArgumentError("ca.crt is empty");
  if (!status.ok()) return absl::InvalidArgumentError(absl::StrCat(origin, ": ", status.message()));
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return CompleteConfig(
      {.server = absl::StrCat("https://", is_ipv6 ? "[" + host + "]" : host, ":", port),
       .certificate_authority_pem = *authority,
       .bearer_token_file = directory / "token",
       .certificate_authority_file = directory / "ca.crt"},
      origin);
}

class MergedKubeconfig {
 public:
  absl::Status Add(const std::filesystem::path& path) {
    const absl::StatusOr<std::string> content = text::ReadSmallFile(path, text::kMaxYamlBytes);
    if (!content.ok()) return content.status();
    const auto document = text::ParseYaml(*content, path.string(), text::YamlDialect::kKubectl);
    if (!document.ok()) return document.status();
    if (hint_.empty()) hint_ = text::OddSpaceHint(*content);
    const Section file(*document, path, fault_);
    if (file.Has("kind") && file.Text("kind") != "Config") {
      file.Refuse("kind", "not a kubeconfig: its kind is " + QuotedName(file.Text("kind")));
    }
    if (file.Has("apiVersion") && file.Text("apiVersion") != "v1") {
      file.Refuse("apiVersion", "not a kubeconfig: its apiVersion is not v1");
    }
    MergeEntries(file, "cluster", clusters_);
    MergeEntries(file, "user", users_);
    MergeEntries(file, "context", contexts_);
    if (current_context_.empty()) current_context_ = file.Text("current-context");
    return WithHint(fault_);
  }

  // Odd white space can leave valid YAML that means something else.
  absl::Status WithHint(const absl::Status& status) const {
    return {status.code(), absl::StrCat(status.message(), hint_)};
  }

  bool empty() const { return clusters_.empty() && contexts_.empty() && current_context_.empty(); }

  absl::StatusOr<ClusterConfig> Select(std::string name, const std::string& files) {
    if (name.empty()) name = current_context_;
    if (name.empty()) {
      return absl::InvalidArgumentError(files + ": no current-context, and none was asked for");
    }
    const auto context = contexts_.find(name);
    if (context == contexts_.end()) {
      return absl::InvalidArgumentError(files + ": there is no context " + QuotedName(name));
    }
    const Section* cluster = Follow(context->second, "cluster", clusters_);
    if (cluster == nullptr) return fault_;
    ClusterConfig config = ReadCluster(*cluster);
    if (context->second.Has("user")) {
      const Section* user = Follow(context->second, "user", users_);
      if (user != nullptr) ReadUser(*user, *cluster, config);
    }
    if (!fault_.ok()) return fault_;
    config.context = name;
    return CompleteConfig(std::move(config), files + ": context " + QuotedName(name));
  }

 private:
  static const Section* Follow(const Section& context, const std::string& kind,
                               const NamedSections& entries) {
    const auto found = entries.find(context.Text(kind));
    if (found != entries.end()) return &found->second;
    context.Refuse(kind, fmt::format("there is no {} {}", kind, QuotedName(context.Text(kind))));
    return nullptr;
  }

  absl::Status fault_;
  NamedSections clusters_;
  NamedSections users_;
  NamedSections contexts_;
  std::string current_context_;
  std::string hint_;
};

std::vector<std::string> KubeconfigPaths(const KubeconfigOptions& options) {
  if (!options.path.empty()) return {options.path.string()};
  if (const std::string list = Environment("KUBECONFIG"); !list.empty()) {
    return absl::StrSplit(list, ':', absl::SkipEmpty());
  }
  if (const std::string home = Environment("HOME"); !home.empty()) return {home + "/.kube/config"};
  return {};
}

}  // namespace
}  // namespace nsctl::auth

[[gnu::visibility("default")]] absl::StatusOr<nsctl::ClusterConfig> nsctl::LoadKubeconfig(
    const KubeconfigOptions& options) {
  const std::vector<std::string> paths = auth::KubeconfigPaths(options);
  const std::string files = absl::Utf8SafeCHexEscape(absl::StrJoin(paths, ", "));
  const bool is_explicit = !options.path.empty();
  auth::MergedKubeconfig merged;
  for (const std::string& path : paths) {
    absl::Status status = merged.Add(path);
    if (!status.ok() && (is_explicit || !absl::IsNotFound(status))) return status;
  }
  // Whoever names a file or a context must never get the pod's own cluster instead.
  if (is_explicit || !options.context.empty() || !merged.empty()) {
    absl::StatusOr<ClusterConfig> selected = merged.Select(options.context, files);
    if (!selected.ok()) return merged.WithHint(selected.status());
    return selected;
  }
  const std::string host = auth::Environment("KUBERNETES_SERVICE_HOST");
  const std::string port = auth::Environment("KUBERNETES_SERVICE_PORT");
  if (host.empty() || port.empty()) {
    return absl::NotFoundError(fmt::format("no kubeconfig{}{}, and not running in a pod",
                                           files.empty() ? "" : " at ", files));
  }
  return auth::LoadServiceAccount(options.service_account_directory, host, port);
}
