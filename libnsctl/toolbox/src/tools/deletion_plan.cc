#include "tools/deletion_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "nsctl/text.h"
#include "tools/common.h"

namespace nsctl::tools {
namespace {

bool IsOlder(const Json& object, Duration age, WallTime now) {
  if (age == Duration::zero()) return true;
  const auto created = text::ParseTimestamp(TextAt(object, "/metadata/creationTimestamp"));
  // The timestamp is cut to whole seconds.
  return created && *created <= now - age - std::chrono::seconds(1);
}

}  // namespace

absl::StatusOr<Guards> GuardsOf(const DeleteOptions& options, const std::string& chosen_by) {
  if (std::min(options.timeout, options.older_than) < Duration::zero()) {
    return absl::InvalidArgumentError("timeout and older_than must not be negative");
  }
  ControllerConfig config = options.controller;
  std::ranges::copy(options.protected_namespaces, std::back_inserter(config.protected_namespaces));
  absl::Status valid = Validate(config);
  valid.Update(ValidateQuery({.label_selector = chosen_by}));
  if (!valid.ok()) return valid;
  return Guards(config, chosen_by);
}

Task<std::vector<Change>> RehearseDeletes(TaskClient& client,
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

Task<absl::StatusOr<std::vector<Change>>> RehearseDeletion(TaskClient& client,
                                                           const DeletionPlan& plan) {
  for (const NamespaceRef& ns : plan.namespaces) {
    if (absl::Status valid = ValidateNamespaceName(ns.name); !valid.ok()) co_return valid;
  }
  co_return co_await RehearseDeletes(client, plan.namespaces);
}

Task<absl::StatusOr<DeletionPlan>> PlanDeletion(TaskClient& client, const NamespaceQuery& query,
                                                const DeleteOptions& options) {
  if (query.names.empty() == query.label_selector.empty()) {
    co_return absl::InvalidArgumentError("give either namespaces or a label selector");
  }
  const absl::StatusOr<Guards> guards = GuardsOf(options);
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

Task<absl::StatusOr<NamespaceObjects>> CheckPlan(TaskClient& client, const DeletionPlan& plan,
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
