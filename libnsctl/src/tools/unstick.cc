#include "tools/unstick.h"

#include <boost/json/serialize.hpp>

#include "tools/namespaces.h"
#include "tools/pods.h"

namespace nsctl::tools {
namespace {

constexpr int kMaxUnstickAttempts = 5;

// Works on one namespace. Once an audit record has failed, `audit_status` stops all the others too.
class Unsticker {
 public:
  Unsticker(BlockingClient& client, const kube::Discovered& discovered, const Obstacle& obstacle,
            const NamespaceRef& ns, const CureAudit& audit, absl::Status& audit_status)
      : client_(client),
        discovered_(discovered),
        obstacle_(obstacle),
        ns_(ns),
        audit_(audit),
        audit_status_(audit_status) {}

  Change Release(const ObjectRef& object) {
    if (!audit_status_.ok()) return ChangeFromError(object, audit_status_);
    const bool is_namespace = object.type == "namespaces" && object.uid == ns_.uid;
    if (!is_namespace && object.ns != ns_.name) {
      return {object, kSkipped, "it is in another namespace"};
    }
    for (int attempt = 0; attempt < kMaxUnstickAttempts; ++attempt) {
      const absl::StatusOr<Json> ns = std::move(ReadAgain(client_, {ns_})[0]);
      if (!ns.ok() && !absl::IsNotFound(ns.status())) return ChangeFromError(object, ns.status());
      if (!ns.ok() || !IsTerminating(*ns)) {
        return {object, kSkipped, "its namespace is gone or is not the terminating one"};
      }
      const Attempt change = is_namespace             ? ReleaseNamespace(object, *ns)
                             : obstacle_.node.empty() ? ReleaseContent(object)
                                                      : ForceOutPod(object);
      if (change) return *change;
    }
    return {object, kFailed, "it keeps being changed by someone else"};
  }

 private:
  // Nothing if it is to be tried again on a fresh read.
  using Attempt = std::optional<Change>;

  static constexpr Change::Result kSkipped = Change::Result::kSkipped;
  static constexpr Change::Result kFailed = Change::Result::kFailed;

  Attempt ReleaseContent(const ObjectRef& object) {
    const auto type = discovered_.types.find(object.type);
    if (type == discovered_.types.end()) {
      return Change{object, kFailed, "its type is not being served"};
    }
    const std::string path = type->second->ObjectPath(ns_.name, object.name);
    const absl::StatusOr<Json> current =
        client_.Send({.request = {.target = path, .accept = kube::kAcceptMetadata}});
    if (!current.ok()) return ChangeFromError(object, current.status());
    return PatchFinalizers(object, path, *current);
  }

  Attempt ReleaseNamespace(const ObjectRef& object, const Json& current) {
    const std::string path = kube::NamespacePath(ns_.name);
    const std::vector<std::string> before = TextsAt(current, "/spec/finalizers");
    std::vector<std::string> kept = before;
    if (obstacle_.finalizer == kube::kOurFinalizer || std::erase(kept, obstacle_.finalizer) == 0) {
      return PatchFinalizers(object, path, current);
    }
    // The endpoint takes the metadata from the body too, so all of it goes back as read.
    Json body = current;
    body.at("spec").at("finalizers") = boost::json::array(kept.begin(), kept.end());
    Attempt change = Write(object, current, before,
                           {.request = {.method = Method::kPut,
                                        .target = path + "/finalize",
                                        .body = boost::json::serialize(body)},
                            .verb = "update"});
    const bool also_in_metadata =
        std::ranges::count(TextsAt(current, "/metadata/finalizers"), obstacle_.finalizer) > 0;
    return also_in_metadata && change && change->result == Change::Result::kDone ? Attempt()
                                                                                 : change;
  }

  Attempt PatchFinalizers(const ObjectRef& object, const std::string& path, const Json& current) {
    const std::vector<std::string> before = TextsAt(current, "/metadata/finalizers");
    std::vector<std::string> kept = before;
    if (TextAt(current, "/metadata/uid") != object.uid || !IsTerminating(current) ||
        std::erase(kept, obstacle_.finalizer) == 0) {
      return Change{object, kSkipped, "it no longer waits for this finalizer"};
    }
    // The patch replaces the whole list, so it must apply to the version that was read.
    const boost::json::object metadata{
        {"uid", object.uid},
        {"resourceVersion", TextAt(current, "/metadata/resourceVersion")},
        {"finalizers", boost::json::array(kept.begin(), kept.end())}};
    return Write(
        object, current, before,
        {.request = {.method = Method::kPatch,
                     .target = path,
                     .accept = kube::kAcceptMetadata,
                     .content_type = kube::kMergePatch,
                     .body = boost::json::serialize(boost::json::object{{"metadata", metadata}})},
         .verb = "patch"});
  }

  Attempt ForceOutPod(const ObjectRef& object) {
    const std::string path = PodPath(ns_.name, object.name);
    const absl::StatusOr<Json> current = client_.Get(path);
    if (!current.ok()) return ChangeFromError(object, current.status());
    const std::optional<StoppingPod> pod = AsStoppingPod(*current);
    if (!pod || pod->uid != object.uid || pod->node != obstacle_.node) {
      return Change{object, kSkipped, "it no longer waits for this node"};
    }
    if (const absl::Status lost = CheckNodeIsLost(client_, pod->node); !lost.ok()) {
      return ChangeFromError(object, lost);
    }
    const std::vector<std::string> finalizers = TextsAt(*current, "/metadata/finalizers");
    Attempt change = Write(object, *current, finalizers,
                           DeleteByUid(path, object.uid, {{"gracePeriodSeconds", 0}}));
    if (!change || change->result != Change::Result::kDone || finalizers.empty()) return change;
    return Change{object, Change::Result::kPending, "a finalizer holds it"};
  }

  Attempt Write(const ObjectRef& object, const Json& current,
                const std::vector<std::string>& finalizers_before, const kube::Call& call) {
    const UnstickRecord record{object, TextAt(current, "/metadata/resourceVersion"),
                               finalizers_before};
    if (const absl::Status written = audit_(ns_, record); !written.ok()) {
      audit_status_ = Cannot("write the audit record", absl::InternalError(written.message()));
      return ChangeFromError(object, audit_status_);
    }
    const absl::Status sent = client_.Send(call).status();
    if (absl::IsAborted(sent)) return std::nullopt;
    if (!sent.ok()) return ChangeFromError(object, sent);
    return Change{object, Change::Result::kDone};
  }

  BlockingClient& client_;
  const kube::Discovered& discovered_;
  const Obstacle& obstacle_;
  const NamespaceRef& ns_;
  const CureAudit& audit_;
  absl::Status& audit_status_;
};

}  // namespace

absl::StatusOr<std::vector<Change>> ApplyCure(BlockingClient& client, const CurePlan& plan,
                                              const CureAudit& audit) {
  const absl::StatusOr<kube::Discovered> discovered =
      plan.obstacle.node.empty() ? client.Discover() : kube::Discovered();
  if (!discovered.ok()) return discovered.status();
  std::vector<Change> changes;
  absl::Status audit_status;
  for (const auto& [ns, objects] : plan.namespaces) {
    Unsticker unsticker(client, *discovered, plan.obstacle, ns, audit, audit_status);
    for (const ObjectRef& object : objects) changes.push_back(unsticker.Release(object));
  }
  return changes;
}

std::string AskUsername(BlockingClient& client) {
  const absl::StatusOr<Json> review = client.Send(
      {.request = {.method = Method::kPost,
                   .target = "/apis/authentication.k8s.io/v1/selfsubjectreviews",
                   .body =
                       R"({"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"})"},
       .verb = "create"});
  return review.ok() ? TextAt(*review, "/status/userInfo/username") : "";
}

}  // namespace nsctl::tools
