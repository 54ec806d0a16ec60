#include "tools/deletion_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "nsctl/text.h"
#include "tools/ties/ties.h"

namespace nsctl::tools {
namespace {

bool IsOlder(const Json& object, Duration age, WallTime now) {
  if (age == Duration::zero()) return true;
  const auto created = text::ParseTimestamp(TextAt(object, "/metadata/creationTimestamp"));
  // The timestamp is cut to whole seconds.
  return created && *created <= now - age - std::chrono::seconds(1);
}

// Whether a list of this type is needed to see who owns these namespaces.
bool TellsOfOwners(const std::string& type, const NamespaceObjects& namespaces,
                   const kube::Discovered& discovered) {
  for (const auto& [name, object] : namespaces) {
    for (const Json& owner : ItemsAt(object, "/metadata/ownerReferences")) {
      const kube::TypeRef its_type = TypeNamedBy(owner, discovered.cluster_wide);
      if (its_type && its_type->Name() == type) return true;
    }
  }
  return type == "namespaces";
}

}  // namespace

absl::StatusOr<Guards> Guards::Of(const DeleteOptions& options, const std::string& chosen_by) {
  if (std::min(options.timeout, options.older_than) < Duration::zero()) {
    return absl::InvalidArgumentError("timeout and older_than must not be negative");
  }
  ControllerConfig config = options.controller;
  std::ranges::copy(options.protected_namespaces, std::back_inserter(config.protected_namespaces));
  absl::Status valid = Validate(config);
  valid.Update(ValidateQuery({.label_selector = chosen_by}));
  if (!valid.ok()) return valid;
  Guards guards;
  guards.patterns_ = std::move(config.protected_namespaces);
  guards.patterns_.insert(guards.patterns_.end(), {"default", "kube-*", "nsctl-system"});
  guards.only_observes_ = config.observe;
  guards.selector_ = config.namespace_selector;
  guards.allowed_ = *kube::LabelSelector::Parse(config.namespace_selector);
  guards.has_choice_ = !chosen_by.empty();
  guards.chosen_ = *kube::LabelSelector::Parse(chosen_by);
  return guards;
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
    Client& client, const std::vector<std::string>& names, const Guards& guards) {
  ProtectedDependents found;
  if (names.empty()) co_return found;
  NamespaceObjects owned;
  const kube::ListQuery all{.path = std::string(kube::kNamespacesPath)};
  const kube::ItemSink keep = [&](const kube::ObjectMeta& meta, std::string_view json) {
    if (meta.terminating || json.find("\"ownerReferences\"") == std::string_view::npos) return;
    Json object = ParseJson(json);
    if (!guards.WhyProtected(meta.name, object).empty()) owned[meta.name] = std::move(object);
  };
  const absl::Status listed = co_await client.List(all, keep);
  found.may_list_namespaces = !absl::IsPermissionDenied(listed);
  if (!listed.ok() && found.may_list_namespaces) co_return Cannot("list namespaces", listed);
  if (owned.empty()) co_return found;

  const absl::StatusOr<kube::Discovered> discovered = co_await client.Discover();
  if (!discovered.ok()) co_return discovered.status();
  ObjectCache cluster(client, *discovered);
  const auto report = [&] { return TiesOf(cluster, names); };
  const SideEffects effects = co_await cluster.Settle(report);
  for (const auto& [type, cause] : effects.unchecked) {
    if (!cause.starts_with("403") && TellsOfOwners(type, owned, *discovered)) {
      co_return absl::UnavailableError(fmt::format(
          "cannot tell whether a protected namespace would go too: {}: {}", type, cause));
    }
  }
  for (const Tie& tie : effects.ties) {
    const std::string& name = tie.object.name;
    if (tie.object.type != "namespaces" || tie.fate != Fate::kGoes || !owned.contains(name))
      continue;
    found.of[tie.inside.ns] = fmt::format("would take namespace {} with it, which {}", name,
                                          guards.WhyProtected(name, owned.at(name)));
  }
  co_return found;
}

Task<std::vector<Change>> RehearseDeletes(Client& client,
                                          const std::vector<NamespaceRef>& namespaces) {
  std::vector<kube::Call> calls;
  std::vector<Change> changes;
  for (const NamespaceRef& ns : namespaces) {
    calls.push_back(DeleteByUid(kube::NamespacePath(ns.name), ns.uid, {.dry_run = true}));
    changes.push_back({AsObject(ns), Change::Result::kDone});
  }
  const std::vector<absl::StatusOr<Json>> replies = co_await client.SendAll(calls);
  for (std::size_t index = 0; index < replies.size(); ++index) {
    if (replies[index].ok()) continue;
    const absl::StatusOr<Json> now = co_await ReadAgain(client, namespaces[index]);
    if (now.ok() ? IsTerminating(*now) : absl::IsNotFound(now.status())) continue;
    changes[index].result = Change::Result::kFailed;
    changes[index].detail =
        MessageOf(Cannot("delete namespace " + namespaces[index].name, replies[index].status()));
  }
  co_return changes;
}

Task<absl::StatusOr<std::vector<Change>>> RehearseDeletion(Client& client,
                                                           const DeletionPlan& plan) {
  for (const NamespaceRef& ns : plan.namespaces) {
    if (absl::Status valid = ValidateNamespaceName(ns.name); !valid.ok()) co_return valid;
  }
  co_return co_await RehearseDeletes(client, plan.namespaces);
}

Task<absl::StatusOr<DeletionPlan>> PlanDeletion(Client& client, const NamespaceQuery& query,
                                                const DeleteOptions& options) {
  if (query.names.empty() == query.label_selector.empty()) {
    co_return absl::InvalidArgumentError("give either namespaces or a label selector");
  }
  const absl::StatusOr<Guards> guards = Guards::Of(options);
  absl::Status allowed = guards.status();
  for (const std::string& name : query.names) {
    if (allowed.ok()) allowed = guards->Check(SplitPin(name).name, nullptr);
  }
  if (!allowed.ok()) co_return allowed;
  const absl::StatusOr<NamespaceObjects> objects = co_await ReadNamespaces(client, query);
  if (!objects.ok()) co_return objects.status();

  const bool skips = options.skip_protected && query.names.empty();
  DeletionPlan plan{.label_selector = query.label_selector};
  for (const auto& [name, object] : *objects) {
    const NamespaceRef ns{name, TextAt(object, "/metadata/uid")};
    allowed = guards->Check(name, object);
    if (object.is_null()) {
      plan.absent.push_back(name);
    } else if (!IsOlder(object, options.older_than, client.clock().WallNow())) {
      plan.skipped.push_back({AsObject(ns), Change::Result::kSkipped,
                              "it is not older than " + text::FormatDuration(options.older_than)});
    } else if (allowed.ok()) {
      plan.namespaces.push_back(ns);
      if (IsTerminating(object)) plan.terminating.insert(name);
    } else if (skips) {
      plan.skipped.push_back(
          {AsObject(ns), Change::Result::kSkipped, "it " + guards->WhyProtected(name, object)});
    } else {
      co_return allowed;
    }
  }
  const std::vector<std::string> names = NamesOf(plan.namespaces);
  const auto dependents = co_await FindProtectedDependents(client, names, *guards);
  if (!dependents.ok()) co_return dependents.status();
  for (const auto& [name, why] : dependents->of) {
    if (!skips) co_return Guards::Refusal(name, why);
    const auto ns = std::ranges::find(plan.namespaces, name, &NamespaceRef::name);
    plan.skipped.push_back({AsObject(*ns), Change::Result::kSkipped, "it " + why});
    plan.namespaces.erase(ns);
    plan.terminating.erase(name);
  }
  const std::size_t fresh = plan.namespaces.size() - plan.terminating.size();
  if (fresh > options.max_namespaces.value_or(fresh)) {
    co_return absl::FailedPreconditionError(
        fmt::format("{} namespaces are chosen, and the most allowed is {}; nothing was deleted",
                    fresh, *options.max_namespaces));
  }
  co_return plan;
}

Task<absl::StatusOr<NamespaceObjects>> CheckPlan(Client& client, const DeletionPlan& plan,
                                                 const Guards& guards) {
  absl::Status allowed;
  for (const NamespaceRef& ns : plan.namespaces) {
    allowed.Update(guards.Check(ns.name, nullptr));
    if (ns.uid.empty())
      allowed.Update(absl::InvalidArgumentError("namespace " + ns.name + " has no UID"));
  }
  if (!allowed.ok()) co_return allowed;
  NamespaceObjects planned;
  if (!guards.go_by_labels() || plan.namespaces.empty()) co_return planned;
  NamespaceQuery query{.label_selector = plan.label_selector};
  if (query.label_selector.empty()) query.names = NamesOf(plan.namespaces);
  absl::StatusOr<NamespaceObjects> objects = co_await ReadNamespaces(client, query);
  if (!objects.ok()) co_return objects.status();
  for (const NamespaceRef& ns : plan.namespaces) {
    const Json& object = (*objects)[ns.name];
    if (TextAt(object, "/metadata/uid") != ns.uid) continue;
    if (allowed = guards.Check(ns.name, object); !allowed.ok()) co_return allowed;
    planned[ns.name] = object;
  }
  co_return planned;
}

}  // namespace nsctl::tools
