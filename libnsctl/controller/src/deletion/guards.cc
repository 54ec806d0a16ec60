#include "deletion/guards.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace nsctl::deletion {
namespace {

// Follows owner references upwards. This is a guard, so an owner counts as staying only if it was
// read and stays. A report for ObjectCache::Settle.
struct OwnerSearch {
  // The namespace among `going` with which the garbage collector may take `object`, or "".
  std::string GoesWith(const Json& object) {
    const auto [known, is_new] = answers.try_emplace(TextAt(object, "/metadata/uid"));
    if (!is_new) return known->second;
    std::string found;
    for (const Json& reference : ItemsAt(object, "/metadata/ownerReferences")) {
      const kube::TypeRef type = TypeNamedBy(reference, cluster.discovered().cluster_wide);
      if (!type) continue;
      const std::string name = TextAt(reference, "/name");
      if (type->Name() == "namespaces" && going.contains(name)) {
        found = name;
      } else if (const Json* owner = ReadOwner(*type, reference)) {
        const std::string with = GoesWith(*owner);
        if (with.empty() && !IsTerminating(*owner)) return {};
        if (!with.empty()) found = with;
      }
    }
    return known->second = found;
  }

  // Null if it has gone, or cannot be read.
  const Json* ReadOwner(const kube::ResourceType& type, const Json& reference) {
    const absl::StatusOr<const Json*> owner =
        cluster.Lookup(type, "", TextAt(reference, "/name"), ObjectCache::Detail::kMetadata);
    if (owner.ok()) {
      return TextAt(**owner, "/metadata/uid") == TextAt(reference, "/uid") ? *owner : nullptr;
    }
    // A missing right is permanent, so treating it as an error would stop every deletion by this
    // caller.
    if (!absl::IsNotFound(owner.status()) && !absl::IsPermissionDenied(owner.status())) {
      failure.Update(absl::UnavailableError(type.Name() + ": " + MessageOf(owner.status())));
    }
    return nullptr;
  }

  ObjectCache& cluster;
  const std::set<std::string>& going;
  // By UID.
  std::map<std::string, std::string> answers;
  absl::Status failure;
};

}  // namespace

Guards::Guards(const ControllerConfig& config, const std::string& chosen_by)
    : patterns_(config.protected_namespaces),
      selector_(config.namespace_selector),
      allowed_(*kube::LabelSelector::Parse(config.namespace_selector)),
      only_observes_(config.observe),
      has_choice_(!chosen_by.empty()),
      chosen_(*kube::LabelSelector::Parse(chosen_by)) {
  std::ranges::copy_if(patterns_, std::back_inserter(exact_names_),
                       [](const std::string& name) { return ValidateNamespaceName(name).ok(); });
  patterns_.insert(patterns_.end(), {"default", "kube-*", "nsctl-system"});
}

std::string Guards::WhyProtected(const std::string& name, const Json& object) const {
  const auto matches = [&name](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  };
  if (only_observes_) return "is protected, as nsctl only observes";
  if (std::ranges::any_of(patterns_, matches)) return "is protected";
  if (object.is_null() || allowed_.Matches(LabelsOf(object))) return {};
  return fmt::format("is protected, as it does not match namespace_selector \"{}\"", selector_);
}

std::string Guards::WhySpared(const std::string& name, const Json& object) const {
  return chosen_.Matches(LabelsOf(object)) ? WhyProtected(name, object)
                                           : "no longer matches the selector";
}

absl::Status Guards::Check(const std::string& name, const Json& object) const {
  if (absl::Status valid = ValidateNamespaceName(name); !valid.ok()) return valid;
  const std::string why = WhyProtected(name, object);
  return why.empty() ? absl::OkStatus() : Refusal(name, why);
}

absl::Status Guards::Refusal(const std::string& name, const std::string& why) {
  return absl::FailedPreconditionError(
      fmt::format("namespace {} {}; nothing was deleted", name, why));
}

Task<absl::StatusOr<ProtectedDependents>> FindProtectedDependents(
    TaskClient& client, const std::vector<std::string>& names, const Guards& guards) {
  ProtectedDependents found;
  if (names.empty()) co_return found;
  std::map<std::string, Json> owned;
  const auto consider = [&](const Json& object) {
    const std::string name = TextAt(object, "/metadata/name");
    if (IsTerminating(object) || ItemsAt(object, "/metadata/ownerReferences").empty()) return;
    if (!guards.WhyProtected(name, object).empty()) owned[name] = object;
  };
  std::set<std::string> unlisted(guards.exact_names().begin(), guards.exact_names().end());
  const kube::ListQuery all{.path = std::string(kube::kNamespacesPath)};
  const kube::ItemSink keep = [&](const kube::ObjectMeta& meta, std::string_view json) {
    unlisted.erase(meta.name);
    if (json.find("\"ownerReferences\"") != std::string_view::npos) consider(ParseJson(json));
  };
  const absl::Status listed = co_await client.List(all, keep);
  found.may_list_namespaces = !absl::IsPermissionDenied(listed);
  if (!listed.ok() && found.may_list_namespaces) co_return Cannot("list namespaces", listed);
  // The list may have been refused or narrowed.
  const std::vector<std::string> to_ask(unlisted.begin(), unlisted.end());
  const std::vector<absl::StatusOr<Json>> asked = co_await GetNamespaces(client, to_ask);
  for (const absl::StatusOr<Json>& object : asked) {
    if (object.ok()) {
      consider(*object);
    } else if (!absl::IsNotFound(object.status()) && !absl::IsPermissionDenied(object.status())) {
      co_return Cannot("read a protected namespace", object.status());
    }
  }
  if (owned.empty()) co_return found;

  const absl::StatusOr<kube::Discovered> discovered = co_await client.Discover();
  if (!discovered.ok()) co_return discovered.status();
  ObjectCache cluster(client, *discovered);
  const std::set<std::string> going(names.begin(), names.end());
  const auto report = [&] {
    found.of.clear();
    OwnerSearch search{cluster, going};
    for (const auto& [name, object] : owned) {
      const std::string with = search.GoesWith(object);
      if (with.empty()) continue;
      found.of[with] = fmt::format("would take namespace {} with it, which {}", name,
                                   guards.WhyProtected(name, object));
    }
    return search.failure;
  };
  const absl::Status searched = co_await cluster.Settle(report);
  if (!searched.ok()) co_return Cannot("tell whether a protected namespace would go too", searched);
  co_return found;
}

}  // namespace nsctl::deletion
