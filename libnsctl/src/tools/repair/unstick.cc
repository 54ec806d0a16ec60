#include "tools/repair/unstick.h"

#include <boost/json/serialize.hpp>

#include "tools/namespaces.h"
#include "tools/pods.h"

namespace nsctl::tools {
namespace {

constexpr int kMaxUnstickAttempts = 5;

// Who the apiserver takes this client for, if it says.
Task<std::string> AskUsername(Client& client) {
  const kube::Call call{
      .request = {.method = Method::kPost,
                  .target = "/apis/authentication.k8s.io/v1/selfsubjectreviews",
                  .body =
                      R"({"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"})"},
      .verb = "create"};
  const absl::StatusOr<Json> review = co_await client.Send(call);
  co_return review.ok() ? TextAt(*review, "/status/userInfo/username") : "";
}

// Once an audit record has failed, it changes nothing more.
class Unsticker {
 public:
  Unsticker(Client& client, const kube::Discovered& discovered, const UnstickPlan& plan,
            const UnstickAudit& audit, std::string user)
      : client_(client),
        discovered_(discovered),
        obstacle_(plan.obstacle),
        audit_(std::make_shared<UnstickAudit>(audit)),
        user_(std::move(user)) {
    for (const NamespaceRef& ns : plan.namespaces) uids_[ns.name] = ns.uid;
  }

  Task<Change> Release(const ObjectRef& object) {
    if (!audit_status_.ok()) co_return ChangeFromError(object, audit_status_);
    const bool is_namespace = object.type == "namespaces";
    ns_.name = is_namespace ? object.name : object.ns;
    ns_.uid = uids_[ns_.name];
    if (ns_.uid.empty() || (is_namespace && object.uid != ns_.uid)) {
      co_return Change{object, kSkipped, "it is in another namespace"};
    }
    for (int attempt = 0; attempt < kMaxUnstickAttempts; ++attempt) {
      const absl::StatusOr<Json> ns = co_await ReadAgain(client_, ns_);
      if (!ns.ok() && !absl::IsNotFound(ns.status()))
        co_return ChangeFromError(object, ns.status());
      if (!ns.ok() || !IsTerminating(*ns)) {
        co_return Change{object, kSkipped, "its namespace is gone or is not the terminating one"};
      }
      Task<Attempt> release = is_namespace             ? ReleaseNamespace(object, *ns)
                              : obstacle_.node.empty() ? ReleaseContent(object)
                                                       : ForceOutPod(object);
      const Attempt change = co_await std::move(release);
      if (change) co_return *change;
    }
    co_return Change{object, kFailed, "it keeps being changed by someone else"};
  }

 private:
  // Nothing if it is to be tried again on a fresh read.
  using Attempt = std::optional<Change>;

  static constexpr Change::Result kSkipped = Change::Result::kSkipped;
  static constexpr Change::Result kFailed = Change::Result::kFailed;

  Task<Attempt> ReleaseContent(const ObjectRef& object) {
    const auto type = discovered_.types.find(object.type);
    if (type == discovered_.types.end()) {
      co_return Change{object, kFailed, "its type is not being served"};
    }
    const std::string path = type->second->ObjectPath(ns_.name, object.name);
    const absl::StatusOr<Json> current = co_await client_.Get(path, kube::kAcceptMetadata);
    if (!current.ok()) co_return ChangeFromError(object, current.status());
    co_return co_await PatchFinalizers(object, path, *current);
  }

  Task<Attempt> ReleaseNamespace(const ObjectRef& object, const Json& current) {
    const std::string path = kube::NamespacePath(ns_.name);
    const std::vector<std::string> before = TextsAt(current, "/spec/finalizers");
    std::vector<std::string> kept = before;
    if (obstacle_.finalizer == kube::kOurFinalizer || std::erase(kept, obstacle_.finalizer) == 0) {
      co_return co_await PatchFinalizers(object, path, current);
    }
    // The endpoint takes the metadata from the body too, so all of it goes back as read.
    Json body = current;
    body.at("spec").at("finalizers") = boost::json::array(kept.begin(), kept.end());
    const kube::Call call{.request = {.method = Method::kPut,
                                      .target = path + "/finalize",
                                      .body = boost::json::serialize(body)},
                          .verb = "update"};
    Attempt change = co_await Write(object, path, current, before, call);
    const bool also_in_metadata =
        std::ranges::count(TextsAt(current, "/metadata/finalizers"), obstacle_.finalizer) > 0;
    co_return also_in_metadata&& change && change->result == Change::Result::kDone ? Attempt()
                                                                                   : change;
  }

  Task<Attempt> PatchFinalizers(const ObjectRef& object, const std::string& path,
                                const Json& current) {
    const std::vector<std::string> before = TextsAt(current, "/metadata/finalizers");
    std::vector<std::string> kept = before;
    if (TextAt(current, "/metadata/uid") != object.uid || !IsTerminating(current) ||
        std::erase(kept, obstacle_.finalizer) == 0) {
      co_return Change{object, kSkipped, "it no longer waits for this finalizer"};
    }
    // The patch replaces the whole list, so it must apply to the version that was read.
    const boost::json::object metadata{
        {"uid", object.uid},
        {"resourceVersion", TextAt(current, "/metadata/resourceVersion")},
        {"finalizers", boost::json::array(kept.begin(), kept.end())}};
    const kube::Call call{
        .request = {.method = Method::kPatch,
                    .target = path,
                    .accept = kube::kAcceptMetadata,
                    .content_type = kube::kMergePatch,
                    .body = boost::json::serialize(boost::json::object{{"metadata", metadata}})},
        .verb = "patch"};
    co_return co_await Write(object, path, current, before, call);
  }

  Task<Attempt> ForceOutPod(const ObjectRef& object) {
    const std::string path = PodPath(ns_.name, object.name);
    const absl::StatusOr<Json> current = co_await client_.Get(path);
    if (!current.ok()) co_return ChangeFromError(object, current.status());
    const std::optional<StoppingPod> pod = AsStoppingPod(*current);
    if (!pod || pod->uid != object.uid || pod->node != obstacle_.node) {
      co_return Change{object, kSkipped, "it no longer waits for this node"};
    }
    const absl::Status lost = co_await CheckNodeIsLost(client_, pod->node);
    if (!lost.ok()) co_return ChangeFromError(object, lost);
    const std::vector<std::string> finalizers = TextsAt(*current, "/metadata/finalizers");
    const kube::Call call = DeleteByUid(path, object.uid, {.without_grace = true});
    Attempt change = co_await Write(object, path, *current, finalizers, call);
    if (!change || change->result != Change::Result::kDone || finalizers.empty()) co_return change;
    co_return Change{object, Change::Result::kPending, "a finalizer holds it"};
  }

  Task<Attempt> Write(const ObjectRef& object, const std::string& path, const Json& current,
                      const std::vector<std::string>& finalizers_before, const kube::Call& call) {
    const UnstickRecord record{object, TextAt(current, "/metadata/resourceVersion"),
                               finalizers_before, ns_.uid, user_};
    const absl::Status written = co_await Audit(record);
    if (!written.ok()) {
      audit_status_ = Cannot("write the audit record", absl::InternalError(written.message()));
      co_return ChangeFromError(object, audit_status_);
    }
    const absl::StatusOr<Json> sent = co_await client_.Send(call);
    if (absl::IsAborted(sent.status())) co_return std::nullopt;
    if (sent.ok()) co_return Change{object, Change::Result::kDone};
    if (!absl::IsNotFound(sent.status())) co_return ChangeFromError(object, sent.status());
    // Admission can answer NotFound about something else, so only a read shows that it has gone.
    const absl::StatusOr<Json> now = co_await client_.Get(path, kube::kAcceptMetadata);
    if (!now.ok()) co_return ChangeFromError(object, Cannot("confirm that it went", now.status()));
    if (TextAt(*now, "/metadata/uid") != object.uid)
      co_return ChangeFromError(object, sent.status());
    co_return Change{
        object, kFailed,
        "it is still there, and admission refuses the change: " + MessageOf(sent.status())};
  }

  // The audit may cancel the whole call, so it runs from the Clock, on copies.
  Task<absl::Status> Audit(const UnstickRecord& record) {
    return client_.Await<absl::Status>([this, &record](auto done) {
      const auto wanted = std::make_shared<Handle>();
      *wanted = client_.clock().Schedule(
          Duration::zero(), [audit = audit_, record, done, weak = std::weak_ptr(wanted)] {
            const absl::Status written = (*audit)(record);
            if (!weak.expired()) done(written);
          });
      return Handle([wanted] {});
    });
  }

  Client& client_;
  const kube::Discovered& discovered_;
  const Obstacle& obstacle_;
  const std::shared_ptr<UnstickAudit> audit_;
  const std::string user_;
  // Of the plan's namespaces, by name.
  std::map<std::string, std::string> uids_;
  // Of the object at hand.
  NamespaceRef ns_;
  absl::Status audit_status_;
};

}  // namespace

Task<absl::StatusOr<std::vector<Change>>> Unstick(Client& client, const UnstickPlan& plan,
                                                  const UnstickAudit& audit) {
  if (!audit) co_return absl::InvalidArgumentError("an audit callback is required");
  absl::Status valid = ValidateObstacle(plan.obstacle);
  for (const NamespaceRef& ns : plan.namespaces) valid.Update(ValidateNamespaceName(ns.name));
  if (!valid.ok()) co_return valid;
  absl::StatusOr<kube::Discovered> discovered = kube::Discovered();
  if (plan.obstacle.node.empty()) discovered = co_await client.Discover();
  if (!discovered.ok()) co_return discovered.status();
  const std::string user = co_await AskUsername(client);
  Unsticker unsticker(client, *discovered, plan, audit, user);
  std::vector<Change> changes;
  for (const ObjectRef& object : plan.objects) {
    Change change = co_await unsticker.Release(object);
    changes.push_back(std::move(change));
  }
  co_return changes;
}

}  // namespace nsctl::tools
