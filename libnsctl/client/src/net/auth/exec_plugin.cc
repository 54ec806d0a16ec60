#include "net/auth/exec_plugin.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "net/auth/subprocess.h"

namespace nsctl::auth {
namespace {

std::string ExecInfo(const ClusterConfig& cluster) {
  const ExecPlugin& plugin = *cluster.exec;
  boost::json::object spec{{"interactive", plugin.interactive}};
  if (plugin.provide_cluster_info) {
    boost::json::object& info = spec["cluster"].emplace_object();
    const auto add = [&info](const char* key, const std::string& value) {
      if (!value.empty()) info[key] = value;
    };
    add("server", cluster.server);
    add("tls-server-name", cluster.tls_server_name);
    add("certificate-authority-data", absl::Base64Escape(cluster.certificate_authority_pem));
    add("proxy-url", cluster.proxy_url);
    if (cluster.insecure_skip_tls_verify) info["insecure-skip-tls-verify"] = true;
    boost::system::error_code unset;
    info["config"] = boost::json::parse(plugin.cluster_config_json, unset);
  }
  return boost::json::serialize(boost::json::object{
      {"kind", "ExecCredential"}, {"apiVersion", plugin.api_version}, {"spec", std::move(spec)}});
}

absl::StatusOr<Credential> ReadExecCredential(std::string_view output, const ExecPlugin& plugin) {
  if (output.starts_with("\xEF\xBB\xBF")) output.remove_prefix(3);
  boost::system::error_code error;
  const boost::json::value document = boost::json::parse(output, error);
  if (error) return absl::InvalidArgumentError("its output is not JSON: " + error.message());
  const auto field = [&document](const char* pointer) {
    boost::system::error_code absent;
    const boost::json::value* value = document.find_pointer(pointer, absent);
    return value != nullptr && value->is_string() ? std::string(value->get_string()) : "";
  };
  if (field("/kind") != "ExecCredential" || field("/apiVersion") != plugin.api_version) {
    return absl::InvalidArgumentError("its output is not an ExecCredential of " +
                                      plugin.api_version);
  }
  const absl::StatusOr<std::string> token = CleanToken(field("/status/token"));
  if (!token.ok()) return token.status();
  Credential credential{.token = *token,
                        .certificate_pem = field("/status/clientCertificateData"),
                        .key_pem = field("/status/clientKeyData")};
  if (credential.certificate_pem.empty() != credential.key_pem.empty()) {
    return absl::InvalidArgumentError("it gave only one of a certificate and its key");
  }
  if (credential.token.empty() && credential.certificate_pem.empty()) {
    return absl::InvalidArgumentError("it gave neither a token nor a certificate");
  }
  if (const std::string expiry = field("/status/expirationTimestamp"); !expiry.empty()) {
    absl::Time time;
    if (!absl::ParseTime(absl::RFC3339_full, expiry, &time, nullptr)) {
      return absl::InvalidArgumentError("its expirationTimestamp is not an RFC 3339 time");
    }
    // This saturates, as it must: some plugins write year 9999 for "never".
    credential.expires = absl::ToChronoTime(time);
  }
  return credential;
}

}  // namespace

absl::Status ValidateExecPlugin(const ExecPlugin& plugin) {
  if (plugin.command.empty()) return absl::InvalidArgumentError("exec: command is missing");
  if (!plugin.forbidden.empty()) {
    return absl::InvalidArgumentError(absl::StrCat("exec plugin \"",
                                                   absl::Utf8SafeCHexEscape(plugin.command),
                                                   "\" is not run: ", plugin.forbidden));
  }
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    return absl::InvalidArgumentError(
        absl::StrCat("exec: apiVersion \"", absl::Utf8SafeCHexEscape(plugin.api_version),
                     "\" is not supported; use client.authentication.k8s.io/v1 or v1beta1"));
  }
  for (const auto& [name, value] : plugin.env) {
    if (name.empty() || name.find('=') != std::string::npos) {
      return absl::InvalidArgumentError("exec: a name in env is empty or holds \"=\"");
    }
  }
  if (plugin.timeout <= std::chrono::seconds(0) || plugin.timeout > std::chrono::hours(24)) {
    return absl::InvalidArgumentError("exec: timeout must be positive and at most 24 hours");
  }
  boost::system::error_code error;
  if (!plugin.cluster_config_json.empty()) boost::json::parse(plugin.cluster_config_json, error);
  if (error) return absl::InvalidArgumentError("exec: the cluster's config: " + error.message());
  return absl::OkStatus();
}

absl::StatusOr<Credential> RunExecPlugin(const ClusterConfig& cluster,
                                         const std::stop_token& stop) {
  ExecPlugin plugin = *cluster.exec;
  plugin.env["KUBERNETES_EXEC_INFO"] = ExecInfo(cluster);
  const absl::StatusOr<std::string> output = CaptureOutput(plugin, stop);
  absl::StatusOr<Credential> credential =
      output.ok() ? ReadExecCredential(*output, plugin) : output.status();
  if (credential.ok()) return credential;

  std::string message = absl::StrCat("exec plugin \"", absl::Utf8SafeCHexEscape(plugin.command),
                                     "\": ", credential.status().message());
  if (absl::IsNotFound(output.status()) && !plugin.install_hint.empty()) {
    const std::string hint = absl::StrJoin(
        absl::StrSplit(plugin.install_hint, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty()), " ");
    absl::StrAppend(&message, ". ", absl::Utf8SafeCHexEscape(hint));
  }
  return absl::UnauthenticatedError(message);
}

}  // namespace nsctl::auth
