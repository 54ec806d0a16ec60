#include "net/auth/kuberc.h"

#include <unistd.h>

#include <filesystem>

#include "absl/strings/str_split.h"
#include "base/file.h"
#include "base/status.h"
#include "base/yaml_documents.h"
#include "base/yaml_file.h"
#include "net/auth/kubeconfig_section.h"
#include "net/auth/proxy_environment.h"
#include "nsctl/text.h"

namespace nsctl::auth {
namespace {

// A name that is not found stays as it is.
std::filesystem::path ProgramCalled(const std::string& command) {
  if (command.find('/') != std::string::npos)
    return std::filesystem::path(command).lexically_normal();
  const std::vector<std::string> folders =
      absl::StrSplit(Environment("PATH"), ':', absl::SkipEmpty());
  for (const std::filesystem::path folder : folders) {
    if (access((folder / command).c_str(), X_OK) == 0) return (folder / command).lexically_normal();
  }
  return command;
}

bool Allows(const Section& preferences, const std::string& command) {
  const std::string policy = preferences.Text("credentialPluginPolicy");
  const std::vector<Section> entries = preferences.Children("credentialPluginAllowlist");
  if (policy != "Allowlist") return (policy.empty() || policy == "AllowAll") && entries.empty();
  return std::ranges::any_of(entries, [&command](const Section& entry) {
    // kubectl 1.35 calls it "name".
    const std::string allowed = entry.Text(entry.Has("command") ? "command" : "name");
    return !allowed.empty() && ProgramCalled(allowed) == ProgramCalled(command);
  });
}

}  // namespace

std::string WhyKubercForbids(const std::string& command) {
  const std::string chosen = Environment("KUBERC");
  if (chosen == "off" || Environment("KUBECTL_KUBERC") == "false") return {};
  if (chosen.empty() && Environment("HOME").empty()) return {};
  const std::string path = chosen.empty() ? Environment("HOME") + "/.kube/kuberc" : chosen;
  const auto documents = text::ReadYamlDocuments(path);
  if (absl::IsNotFound(documents.status()) && chosen.empty()) return {};
  if (!documents.ok()) return text::MessageOf(documents.status());
  // The file may hold one for each version of its format, and the policy can be in any.
  for (const text::YamlDocument& document : *documents) {
    absl::Status fault;
    const bool allowed = Allows(Section(YAML::Load(document.json), path, fault), command);
    if (!allowed || !fault.ok())
      return "the credentialPluginPolicy of " + path + " does not allow it";
  }
  return {};
}

}  // namespace nsctl::auth
