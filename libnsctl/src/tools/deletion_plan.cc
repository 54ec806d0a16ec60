#include "tools/deletion_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "nsctl/text.h"
#include "tools/namespaces.h"

namespace nsctl::tools {
namespace {

ControllerConfig WithAllGuards(const DeleteOptions& options) {
  ControllerConfig config = options.controller;
  std::ranges::copy(options.protected_namespaces, std::back_inserter(config.protected_namespaces));
  return config;
}

absl::Status ValidateDeleteOptions(const DeleteOptions& options) {
  if (options.timeout < Duration::zero()) {
    return absl::InvalidArgumentError("timeout must not be negative");
  }
  return Validate(WithAllGuards(options));
}

// Empty if it may be deleted. With a null `object`, only the name is looked at.
std::string WhyGuarded(const std::string& name, const Json& object, const DeleteOptions& options) {
  const auto matches = [&name](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  };
  if (matches("default") || matches("kube-*") ||
      std::ranges::any_of(options.protected_namespaces, matches) ||
      std::ranges::any_of(options.controller.protected_namespaces, matches)) {
    return "is protected";
  }
  const std::string& selector = options.controller.namespace_selector;
  if (object.is_null() || kube::LabelSelector::Parse(selector)->Matches(LabelsOf(object)))
    return {};
  return fmt::format("is protected, as it does not match namespace_selector \"{}\"", selector);
}

bool IsOlder(const Json& object, Duration age, WallTime now) {
  if (age == Duration::zero()) return true;
  const auto created = text::ParseTimestamp(TextAt(object, "/metadata/creationTimestamp"));
  // The timestamp is cut to whole seconds.
  return created && *created <= now - age - std::chrono::seconds(1);
}

}  // namespace

absl::Status CheckDeletable(const std::string& name, const Json& object,
                            const DeleteOptions& options) {
  if (absl::Status valid = ValidateNamespaceName(name); !valid.ok()) return valid;
  const std::string why = WhyGuarded(name, object, options);
  if (why.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      fmt::format("namespace {} {}; nothing was deleted", name, why));
}

std::string WhySpared(const Json& object, const DeletionPlan& plan, const DeleteOptions& options) {
  if (!kube::LabelSelector::Parse(plan.label_selector)->Matches(LabelsOf(object))) {
    return "it no longer matches the selector";
  }
  const std::string why = WhyGuarded(TextAt(object, "/metadata/name"), object, options);
  return why.empty() ? why : "it " + why;
}

absl::StatusOr<DeletionPlan> PlanDeletion(BlockingClient& client, const NamespaceQuery& query,
                                          const DeleteOptions& options, const PlanFilter& filter) {
  if (query.names.empty() == query.label_selector.empty()) {
    return absl::InvalidArgumentError("give either namespaces or a label selector");
  }
  absl::Status allowed = ValidateDeleteOptions(options);
  for (const std::string& name : query.names) {
    if (allowed.ok()) allowed = CheckDeletable(SplitPin(name).name, nullptr, options);
  }
  if (!allowed.ok()) return allowed;
  const absl::StatusOr<NamespaceObjects> objects = client.Run(ReadNamespaces(client, query));
  if (!objects.ok()) return objects.status();

  const auto skip = [&filter](const std::string& name, const std::string& why) {
    if (filter.on_skipped) filter.on_skipped(name, why);
  };
  DeletionPlan plan{.label_selector = query.label_selector};
  for (const auto& [name, object] : *objects) {
    allowed = CheckDeletable(name, object, options);
    if (object.is_null()) {
      plan.absent.push_back(name);
    } else if (!IsOlder(object, filter.older_than, client.clock().WallNow())) {
      skip(name, "is not older than " + text::FormatDuration(filter.older_than));
    } else if (allowed.ok()) {
      plan.namespaces.push_back({name, TextAt(object, "/metadata/uid")});
    } else if (filter.skip_protected && query.names.empty()) {
      skip(name, WhyGuarded(name, object, options));
    } else {
      return allowed;
    }
  }
  return plan;
}

absl::Status CheckPlan(BlockingClient& client, const DeletionPlan& plan,
                       const DeleteOptions& options) {
  absl::Status allowed = ValidateDeleteOptions(options);
  allowed.Update(ValidateQuery({.label_selector = plan.label_selector}));
  for (const NamespaceRef& ns : plan.namespaces) {
    if (allowed.ok()) allowed = CheckDeletable(ns.name, nullptr, options);
  }
  if (!allowed.ok() || options.controller.namespace_selector.empty()) return allowed;
  auto ns = plan.namespaces.begin();
  for (const absl::StatusOr<Json>& object : client.Run(ReadAgain(client, plan.namespaces))) {
    const std::string& name = (ns++)->name;
    if (absl::IsNotFound(object.status())) continue;
    allowed.Update(object.ok() ? CheckDeletable(name, *object, options)
                               : Cannot("read namespace " + name, object.status()));
  }
  return allowed;
}

}  // namespace nsctl::tools
