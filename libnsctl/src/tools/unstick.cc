#include "nsctl/unstick.h"

#include <boost/json/serialize.hpp>
#include <limits>

#include "tools/inventory.h"

namespace nsctl::tools {
namespace {

constexpr int kMaxUnstickAttempts = 5;

class Unsticker {
 public:
  Unsticker(Session& session, const UnstickPlan& plan, const UnstickAudit& audit)
      : session_(session), plan_(plan), audit_(audit) {}

  Change Release(const kube::Discovered& discovered, const ObjectRef& object) {
    if (!audit_status_.ok()) return ChangeFromError(object, audit_status_);
    if (object.ns != plan_.ns.name) return {object, kSkipped, "it is in another namespace"};
    const auto type = discovered.types.find(object.type);
    if (type == discovered.types.end()) return {object, kFailed, "its type is not being served"};
    const std::string path = type->second->ObjectPath(plan_.ns.name, object.name);
    for (int attempt = 0; attempt < kMaxUnstickAttempts; ++attempt) {
      if (std::optional<Change> change = Attempt(path, object)) return *change;
    }
    return {object, kFailed, "it keeps being changed by someone else"};
  }

 private:
  static constexpr Change::Result kSkipped = Change::Result::kSkipped;
  static constexpr Change::Result kFailed = Change::Result::kFailed;

  // Returns nothing if someone else wrote to the object first.
  std::optional<Change> Attempt(const std::string& path, const ObjectRef& object) {
    const absl::StatusOr<Json> ns = session_.Get(kube::NamespacePath(plan_.ns.name));
    if (!ns.ok() && !absl::IsNotFound(ns.status())) return ChangeFromError(object, ns.status());
    if (!ns.ok() || TextAt(*ns, "/metadata/uid") != plan_.ns.uid || !IsTerminating(*ns)) {
      return Change{object, kSkipped, "its namespace is gone or is not the terminating one"};
    }
    const absl::StatusOr<Json> current =
        session_.Send({.request = {.target = path, .accept = kube::kAcceptMetadata}});
    if (!current.ok()) return ChangeFromError(object, current.status());
    const UnstickRecord record{object, TextAt(*current, "/metadata/resourceVersion"),
                               TextsAt(*current, "/metadata/finalizers")};
    std::vector<std::string> kept = record.finalizers_before;
    if (TextAt(*current, "/metadata/uid") != object.uid || !IsTerminating(*current) ||
        std::erase(kept, plan_.finalizer) == 0) {
      return Change{object, kSkipped, "it no longer waits for this finalizer"};
    }
    if (const absl::Status written = audit_(record); !written.ok()) {
      audit_status_ = Cannot("write the audit record", absl::InternalError(written.message()));
      return ChangeFromError(object, audit_status_);
    }

    // The patch replaces the whole list, so it must apply to the version that was read.
    const boost::json::object metadata{
        {"uid", object.uid},
        {"resourceVersion", record.resource_version},
        {"finalizers", boost::json::array(kept.begin(), kept.end())}};
    const absl::Status patched =
        session_
            .Send({.request = {.method = Method::kPatch,
                               .target = path,
                               .accept = kube::kAcceptMetadata,
                               .content_type = kube::kMergePatch,
                               .body = boost::json::serialize(
                                   boost::json::object{{"metadata", metadata}})},
                   .verb = "patch"})
            .status();
    if (absl::IsAborted(patched)) return std::nullopt;
    if (!patched.ok()) return ChangeFromError(object, patched);
    return Change{object, Change::Result::kDone};
  }

  Session& session_;
  const UnstickPlan& plan_;
  const UnstickAudit& audit_;
  absl::Status audit_status_;
};

}  // namespace
}  // namespace nsctl::tools

namespace nsctl {

absl::StatusOr<UnstickPlan> PlanUnstick(const ClusterConfig& cluster, const std::string& ns,
                                        const std::string& finalizer,
                                        const InspectOptions& options) {
  if (absl::Status valid = tools::ValidateNamespaceName(ns); !valid.ok()) return valid;
  if (finalizer.empty()) return absl::InvalidArgumentError("the finalizer's name is empty");
  const auto session = tools::Session::Open(cluster, options);
  if (!session.ok()) return session.status();
  const absl::StatusOr<tools::Json> object = (*session)->Get(kube::NamespacePath(ns));
  if (!object.ok()) return tools::Cannot("read namespace " + ns, object.status());
  if (!tools::IsTerminating(*object)) {
    return absl::FailedPreconditionError("namespace " + ns + " is not terminating");
  }
  const absl::StatusOr<kube::Discovered> discovered = (*session)->Discover();
  if (!discovered.ok()) return discovered.status();

  const auto inventory =
      tools::TakeInventory(**session, *discovered, {ns}, std::numeric_limits<std::size_t>::max());
  UnstickPlan plan{.ns = {ns, tools::TextAt(*object, "/metadata/uid")},
                   .finalizer = finalizer,
                   .unreadable = tools::UnreadableIn(*discovered, inventory)};
  for (const auto& [type, holding] : inventory.at(ns)) {
    const auto held = holding.held.find(finalizer);
    if (held == holding.held.end()) continue;
    for (const tools::Sample& sample : held->second.samples) {
      plan.objects.push_back({type, ns, sample.name, sample.uid});
    }
  }
  return plan;
}

absl::StatusOr<std::vector<Change>> Unstick(const ClusterConfig& cluster, const UnstickPlan& plan,
                                            const UnstickAudit& audit,
                                            const InspectOptions& options) {
  if (absl::Status valid = tools::ValidateNamespaceName(plan.ns.name); !valid.ok()) return valid;
  if (!audit) return absl::InvalidArgumentError("an audit callback is required");
  const auto session = tools::Session::Open(cluster, options);
  if (!session.ok()) return session.status();
  const absl::StatusOr<kube::Discovered> discovered = (*session)->Discover();
  if (!discovered.ok()) return discovered.status();

  tools::Unsticker unsticker(**session, plan, audit);
  std::vector<Change> changes;
  changes.reserve(plan.objects.size());
  for (const ObjectRef& object : plan.objects) {
    changes.push_back(unsticker.Release(*discovered, object));
  }
  return changes;
}

}  // namespace nsctl
