#include "tools/deletion_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "nsctl/text.h"
#include "tools/object_cache.h"

namespace nsctl::tools {
namespace {

bool IsOlder(const Json& object, Duration age, WallTime now) {
  if (age == Duration::zero()) return true;
  const auto created = text::ParseTimestamp(TextAt(object, "/metadata/creationTimestamp"));
  // The timestamp is cut to whole seconds.
  return created && *created <= now - age - std::chrono::seconds(1);
}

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
    // A lack of rights does not pass, and would stop every deletion by this caller.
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
  std::ranges::copy_if(config.protected_namespaces, std::back_inserter(guards.exact_names_),
                       [](const std::string& name) { return ValidateNamespaceName(name).ok(); });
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

  absl::StatusOr<WallTime> now = WallTime();
  if (options.older_than > Duration::zero()) now = co_await client.AskServerTime();
  if (!now.ok()) co_return Cannot("tell the age of namespaces", now.status());

  const bool skips = options.skip_protected && query.names.empty();
  DeletionPlan plan{.label_selector = query.label_selector};
  for (const auto& [name, object] : *objects) {
    const NamespaceRef ns{name, TextAt(object, "/metadata/uid")};
    allowed = guards->Check(name, object);
    if (object.is_null()) {
      plan.absent.push_back(name);
    } else if (!IsOlder(object, options.older_than, *now)) {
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
