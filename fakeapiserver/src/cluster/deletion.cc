// Deletes: preconditions, grace periods and finalizers.
#include <fmt/format.h>

#include <algorithm>

#include "cluster/registry.h"

namespace nsctl::fake {
namespace {

void AdmitDelete(const Cluster& cluster, const Type& type, const Object& object) {
  if (type.Is("namespaces") &&
      (object.name == "default" || object.name == "kube-system" || object.name == "kube-public")) {
    throw Forbidden("namespaces", object.name, "this namespace may not be deleted");
  }
  for (const DenyingWebhook& webhook : cluster.config.faults.webhooks) {
    if ((webhook.resource.empty() || type.Is(webhook.resource)) &&
        (webhook.ns.empty() || webhook.ns == object.ns) &&
        (webhook.name.empty() || webhook.name == object.name)) {
      throw ApiError{
          400, "",
          "admission webhook \"deny.fake.example.com\" denied the request: " + webhook.message};
    }
  }
}

void CheckPreconditions(const Type& type, const Object& object, const DeleteOptions& options) {
  const auto check = [&](std::string_view field, const std::string& wanted,
                         const std::string& actual) {
    if (wanted == actual) return;
    throw Conflict(
        type.resource(), object.name,
        fmt::format("Precondition failed: {0} in precondition: {1}, {0} in object meta: {2}", field,
                    wanted, actual));
  };
  if (!options.uid.empty()) check("UID", options.uid, object.Uid());
  if (!options.resource_version.empty()) {
    check("ResourceVersion", options.resource_version, std::to_string(object.revision));
  }
}

std::chrono::seconds GracePeriod(const Type& type, const Object& object,
                                 const DeleteOptions& options) {
  const Content& content = *object.content;
  if (!type.Is("pods") || content.node_name.empty() || content.phase == "Succeeded" ||
      content.phase == "Failed") {
    return {};
  }
  const std::int64_t seconds = options.grace_seconds.value_or(
      NumberAt(object.Document(), "spec.terminationGracePeriodSeconds").value_or(30));
  // The cap keeps the deadline within what a timestamp can hold.
  constexpr std::int64_t kCentury = std::int64_t{100} * 365 * 24 * 3600;
  return std::chrono::seconds(seconds < 0 ? 1 : std::min(seconds, kCentury));
}

std::vector<std::string> FinalizersAfter(const Type& type, const Object& object,
                                         const DeleteOptions& options) {
  std::vector<std::string> finalizers = object.content->finalizers;
  const auto require = [&](std::string_view finalizer, bool wanted) {
    if (!wanted) {
      std::erase(finalizers, finalizer);
    } else if (std::find(finalizers.begin(), finalizers.end(), finalizer) == finalizers.end()) {
      finalizers.emplace_back(finalizer);
    }
  };
  if (!options.propagation.empty() && !type.Is("events")) {
    require("orphan", options.propagation == "Orphan");
    require("foregroundDeletion", options.propagation == "Foreground");
  }
  if (type.Is(kCrds) && !object.deleted) require(kCrdFinalizer, true);
  return finalizers;
}

}  // namespace

Deletion DeleteObject(Cluster& cluster, const Type& type, const ObjectPtr& stored,
                      const DeleteOptions& options) {
  AdmitDelete(cluster, type, *stored);
  CheckPreconditions(type, *stored, options);
  const bool is_namespace = type.Is("namespaces");
  if (is_namespace && stored->deleted) return {stored};

  const std::chrono::seconds grace = GracePeriod(type, *stored, options);
  const std::chrono::seconds running = stored->grace.value_or(std::chrono::seconds(0));
  // A repeated delete can only shorten a grace period.
  if (running.count() > 0 && (!options.grace_seconds || grace >= running)) return {stored};

  Object marked = *stored;
  if (!stored->deleted) {
    marked.deleted = cluster.WallNow() + grace;
    if (!is_namespace) marked.grace = grace;
  } else if (running.count() > 0) {
    marked.deleted = *stored->deleted - running + grace;
    marked.grace = grace;
  }

  const std::vector<std::string> finalizers = FinalizersAfter(type, *stored, options);
  if (!is_namespace && finalizers.empty() && marked.grace == std::chrono::seconds(0)) {
    return {options.dry_run ? stored : cluster.store.Remove(*type.collection, stored), true};
  }
  const bool new_generation = type.origin == Type::Origin::kCrd && !stored->deleted;
  if (is_namespace || new_generation || finalizers != stored->content->finalizers) {
    json::object document = stored->Document();
    SetTexts(Child(document, "metadata"), "finalizers", finalizers);
    if (is_namespace) Child(document, "status")["phase"] = "Terminating";
    if (new_generation) {
      const std::int64_t generation = NumberAt(document, "metadata.generation").value_or(1);
      Child(document, "metadata")["generation"] = generation + 1;
    }
    marked.content = Content::From(std::move(document));
  } else if (stored->deleted && marked.grace == stored->grace) {
    return {stored};
  }
  if (options.dry_run) return {std::make_shared<Object>(std::move(marked))};
  return {cluster.store.Put(*type.collection, std::move(marked))};
}

}  // namespace nsctl::fake
