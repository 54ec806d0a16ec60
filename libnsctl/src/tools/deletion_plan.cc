#include "tools/deletion_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "nsctl/text.h"

namespace nsctl::tools {
namespace {

bool IsOlder(const Json& object, Duration age, WallTime now) {
  if (age == Duration::zero()) return true;
  const auto created = text::ParseTimestamp(TextAt(object, "/metadata/creationTimestamp"));
  // The timestamp is cut to whole seconds.
  return created && *created <= now - age - std::chrono::seconds(1);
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
  guards.patterns_.insert(guards.patterns_.end(), {"default", "kube-*"});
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
  if (why.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      fmt::format("namespace {} {}; nothing was deleted", name, why));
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
    } else if (options.skip_protected && query.names.empty()) {
      plan.skipped.push_back(
          {AsObject(ns), Change::Result::kSkipped, "it " + guards->WhyProtected(name, object)});
    } else {
      co_return allowed;
    }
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
