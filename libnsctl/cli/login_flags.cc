#include "login_flags.h"

namespace nsctl::cli {

void LoginFlags::AddTo(CLI::App& app) {
  const auto add = [&app](const char* name, auto& target, const char* help) {
    // An unset shell variable must not quietly leave the kubeconfig's own rights in force.
    return app.add_option(name, target, help)
        ->check([](const std::string& value) { return value.empty() ? "must not be empty" : ""; })
        ->group("Login");
  };
  add("--token", token_, "Bearer token to use in place of the kubeconfig's")->take_last();
  add("--as", as_.user, "User to impersonate")->take_last();
  add("--as-uid", as_.uid, "UID to impersonate")->take_last();
  add("--as-group", as_.groups, "Group to impersonate; may be repeated")->allow_extra_args(false);
}

void LoginFlags::Override(ClusterConfig& cluster) const {
  if (!token_.empty()) {
    cluster.bearer_token = token_;
    cluster.bearer_token_file.clear();
    // The server would go by the certificate, and ignore the token.
    cluster.client_certificate_pem.clear();
    cluster.client_key_pem.clear();
  }
  if (!as_.user.empty()) cluster.impersonate.user = as_.user;
  if (!as_.uid.empty()) cluster.impersonate.uid = as_.uid;
  if (!as_.groups.empty()) cluster.impersonate.groups = as_.groups;
}

}  // namespace nsctl::cli
