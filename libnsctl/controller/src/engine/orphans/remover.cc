#include "engine/orphans/remover.h"

#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "kube/delete_options.h"
#include "kube/list.h"
#include "policy/object_counts.h"

namespace nsctl::controller {
namespace {

// How many deletes are sent after one check that the namespace's name is free.
constexpr std::size_t kOrphansPerNameCheck = 32;

class OrphanRemoval {
 public:
  OrphanRemoval(kube::ApiClient& client, OrphanParams params, Done<std::vector<Change>> done)
      : client_(client), params_(std::move(params)), done_(std::move(done)) {
    for (const auto& [type, name, uid] : params_.targets) {
      changes_.push_back({{type->Name(), params_.ns, name, uid}});
    }
  }

  // Takes the next batch, which is all pods or has none.
  void Start() {
    if (params_.on_progress && end_ > begin_) params_.on_progress(end_ - begin_);
    begin_ = end_;
    if (begin_ == changes_.size()) return done_(std::move(changes_));
    const bool pods = IsPod(begin_);
    while (end_ < changes_.size() && end_ - begin_ < kOrphansPerNameCheck && IsPod(end_) == pods)
      ++end_;
    if (pods) return CheckName("");
    pods_remain_ = false;
    check_ = kube::ListPage(
        client_,
        {.path = kube::NamespacePath(params_.ns) + "/pods",
         .limit = 1,
         .priority = params_.priority},
        [this](const kube::ObjectMeta&, std::string_view) { pods_remain_ = true; },
        [this](const absl::StatusOr<kube::PageInfo>& page) {
          if (!page.ok())
            return CheckName("cannot check for pods: " + text::MessageOf(page.status()));
          CheckName(pods_remain_ || !page->continue_token.empty()
                        ? "pods of its namespace must go first"
                        : "");
        });
  }

 private:
  using enum Change::Result;

  bool IsPod(std::size_t index) const { return params_.targets[index].type->IsPods(); }
  std::string PathOf(std::size_t index) const {
    return params_.targets[index].type->ObjectPath(params_.ns, params_.targets[index].name);
  }

  // NotFound only if the apiserver itself says so.
  Handle Read(std::string path, std::function<void(absl::StatusOr<kube::ObjectMeta>)> done) {
    return client_.Send({.request = {.target = std::move(path), .accept = kube::kAcceptMetadata},
                         .priority = params_.priority},
                        [this, done = std::move(done)](const kube::Reply& reply) {
                          if (reply.status.ok()) return done(reader_.Object(reply.body));
                          done(kube::SaysObjectIsGone(reply)
                                   ? reply.status
                                   : absl::UnknownError(reply.status.message()));
                        });
  }

  // Last before the DELETEs, which can take no precondition on the namespace.
  void CheckName(const std::string& obstacle) {
    check_ = Read(kube::NamespacePath(params_.ns),
                  [this, obstacle](const absl::StatusOr<kube::ObjectMeta>& ns) {
                    if (ns.ok()) return GiveUp(kSkipped, "its namespace exists");
                    if (!absl::IsNotFound(ns.status()))
                      return GiveUp(kFailed, text::MessageOf(ns.status()));
                    if (!obstacle.empty()) return GiveUp(kFailed, obstacle);
                    for (std::size_t index = begin_; index < end_; ++index) Delete(index);
                  });
  }

  void GiveUp(Change::Result result, const std::string& why) {
    for (std::size_t index = begin_; index < changes_.size(); ++index) {
      changes_[index] = {changes_[index].object, result, why};
    }
    if (params_.on_progress) params_.on_progress(changes_.size() - begin_);
    done_(std::move(changes_));
  }

  void Delete(std::size_t index) {
    kube::Call call = kube::DeleteCall(
        PathOf(index), {.uid = params_.targets[index].uid,
                        .grace_period = params_.test_cluster && IsPod(index)
                                            ? policy::GracePeriodOf(policy::Haste::kTestCluster)
                                            : std::nullopt});
    call.priority = params_.priority;
    call.request.as_user = params_.as_user;
    requests_[index] = client_.Send(std::move(call), [this, index](const kube::Reply& reply) {
      if (absl::IsAborted(reply.status)) return Settle(index, kSkipped, "its name has been reused");
      // An admission webhook can answer NotFound about something else, such as the namespace.
      if (!reply.status.ok() && !absl::IsNotFound(reply.status)) {
        return Settle(index, kFailed, text::MessageOf(reply.status));
      }
      Confirm(index, reply.status);
    });
  }

  // By a list, since the shipped roles may not `get` every type.
  void Confirm(std::size_t index, const absl::Status& deleted) {
    const auto& target = params_.targets[index];
    const auto now = std::make_shared<absl::StatusOr<kube::ObjectMeta>>(absl::NotFoundError(""));
    requests_[index] = kube::ListAll(
        client_,
        {.path = target.type->CollectionPath(params_.ns),
         .field_selector =
             "metadata.name=" +
             absl::StrReplaceAll(target.name, {{"\\", "\\\\"}, {",", "\\,"}, {"=", "\\="}}),
         .priority = params_.priority},
        [now, &target](const kube::ObjectMeta& object, std::string_view) {
          if (object.name == target.name) *now = object;
        },
        [this, index, deleted, now](const absl::StatusOr<kube::PageInfo>& page) {
          if (!page.ok()) *now = absl::UnknownError(page.status().message());
          Judge(index, deleted, *now);
        });
  }

  void Judge(std::size_t index, const absl::Status& deleted,
             const absl::StatusOr<kube::ObjectMeta>& now) {
    if (now.ok() ? now->uid != params_.targets[index].uid : absl::IsNotFound(now.status())) {
      return deleted.ok() ? Settle(index, kDone, "")
                          : Settle(index, kSkipped, "it is already gone");
    }
    if (!now.ok())
      return Settle(index, kFailed,
                    "cannot confirm that it went: " + text::MessageOf(now.status()));
    if (!deleted.ok()) {
      return Settle(
          index, kFailed,
          "it is still there, and admission refuses the change: " + text::MessageOf(deleted));
    }
    if (!now->terminating) return Settle(index, kFailed, "it is still there after its delete");
    Settle(index, kPending,
           now->finalizers.empty() ? "it is in its grace period" : "a finalizer holds it");
  }

  void Settle(std::size_t index, Change::Result result, std::string detail) {
    changes_[index] = {changes_[index].object, result, std::move(detail)};
    requests_.erase(index);
    if (requests_.empty()) Start();
  }

  kube::ApiClient& client_;
  const OrphanParams params_;
  Done<std::vector<Change>> done_;
  kube::Reader reader_;
  std::vector<Change> changes_;
  // The batch at hand.
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool pods_remain_ = false;
  Handle check_;
  std::map<std::size_t, Handle> requests_;
};

}  // namespace

Handle RemoveOrphans(kube::ApiClient& client, OrphanParams params, Done<std::vector<Change>> done) {
  return kube::Launch<OrphanRemoval>(client, std::move(params), std::move(done));
}

}  // namespace nsctl::controller
