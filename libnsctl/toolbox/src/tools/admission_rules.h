// Whether a webhook's or a policy's rules reach a write. Its match conditions are not evaluated.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "kube/label_selector.h"
#include "tools/common.h"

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

// A webhook, or a policy under one of its bindings.
struct Admitter {
  bool IsPolicy() const { return type->resource.ends_with("bindings"); }
  bool Mutates() const { return type->resource.starts_with("mutating"); }

  // Its configuration or binding.
  kube::TypeRef type;
  const Json* holder = nullptr;
  // The webhook or policy itself.
  const Json* definition = nullptr;
  std::string name;
};

// Of this API group, by its plural name.
std::string AdmissionType(const std::string& resource);

// The rest ask the cache, and so belong in a report for ObjectCache::Settle.
std::vector<Admitter> AllAdmitters(ObjectCache& cluster);
bool Admits(const Admitter& admitter, const Json& ns, const GuardedWrite& write);
// Those that can refuse or alter the write.
std::vector<Admitter> AdmittersOf(ObjectCache& cluster, const Json& ns, const GuardedWrite& write);

// "webhook a.example.com, policy b".
std::string NamesOf(const std::vector<Admitter>& admitters);

// A null selector matches everything.
bool SelectorMatches(const Json* selector, const kube::Labels& labels);

}  // namespace nsctl::tools
