// Whether a webhook's or a policy's rules reach a write. Its match conditions are not evaluated.
#pragma once

#include <array>
#include <span>
#include <string>

#include "tools/client.h"

namespace nsctl::tools {

inline constexpr const char* kAdmissionApi = "/apis/admissionregistration.k8s.io/v1/";
inline constexpr std::array kWebhookConfigurations = {"mutatingwebhookconfigurations",
                                                      "validatingwebhookconfigurations"};

struct GuardedWrite {
  // "DELETE", "UPDATE".
  std::string operation;
  std::string group;
  std::string resource;
  std::string subresource;

  bool IsOfNamespace() const { return group.empty() && resource == "namespaces"; }
};

// `matcher` has the selectors: it is a webhook, or a policy's or a binding's matched resources.
bool SelectsWrite(const Json& matcher, const Json& ns, const GuardedWrite& write);

bool RulesCover(std::span<const Json> rules, const GuardedWrite& write);

}  // namespace nsctl::tools
