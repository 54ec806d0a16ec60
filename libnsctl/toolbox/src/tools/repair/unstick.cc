#include "tools/repair/unstick.h"

#include <boost/json/serialize.hpp>
#include <deque>

#include "deletion/pods.h"
#include "tools/admission_rules.h"
#include "tools/namespaces.h"
#include "tools/recorded_errors.h"

namespace nsctl::tools {
namespace {

constexpr int kMaxUnstickAttempts = 5;
// Objects that are changed together, after one check of their namespaces.
constexpr std::size_t kUnstickBatch = 128;

// Who the apiserver takes this client for, if it says.
Task<std::string> AskUsername(TaskClient& client) {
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
  Unsticker(TaskClient& client, const kube::Discovered& discovered, const UnstickPlan& plan,
            const UnstickAudit& audit, std::string user)
      : client_(client),
        cluster_(client, discovered),
        plan_(plan),
        audit_(std::make_shared<UnstickAudit>(audit)),
        user_(std::move(user)) {
    for (const NamespaceRef& ns : plan.namespaces) uids_[ns.name] = ns.uid;
  }

  Task<std::vector<Change>> Run(const InspectOptions& options) {
    std::vector<Job> jobs;
    jobs.reserve(plan_.objects.size());
    for (const ObjectRef& object : plan_.objects) jobs.push_back({object});
    std::size_t settled = 0;
    // A Namespace may go with its finalizer, and then its content could not be changed.
    for (const bool namespaces : {false, true}) {
      std::deque<Job*> queue;
      for (Job& job : jobs) {
        if (job.IsNamespace() == namespaces) queue.push_back(&job);
      }
      while (!queue.empty()) {
        const auto end = queue.begin() + std::min<std::ptrdiff_t>(std::ssize(queue), kUnstickBatch);
        const Batch batch(queue.begin(), end);
        queue.erase(queue.begin(), end);
        co_await Attempt(batch);
        for (Job* job : batch) {
          if (!job->change && ++job->attempts == kMaxUnstickAttempts) {
            job->Settle(kFailed, "it keeps being changed by someone else");
          }
          job->change ? void(++settled) : queue.push_back(job);
        }
        if (options.on_progress) options.on_progress(settled, jobs.size());
      }
    }
    std::vector<Change> changes;
    changes.reserve(jobs.size());
    for (Job& job : jobs) changes.push_back(*std::move(job.change));
    co_return changes;
  }

 private:
  using enum Change::Result;

  struct Job {
    bool IsNamespace() const { return object.type == "namespaces"; }
    const std::string& ns() const { return IsNamespace() ? object.name : object.ns; }
    void Settle(Change::Result result, std::string detail) {
      change = Change{object, result, std::move(detail)};
    }

    const ObjectRef& object;
    // Nothing while it is to be tried, on a fresh read.
    std::optional<Change> change;
    int attempts = 0;
    kube::TypeRef type;
    // Of the attempt at hand.
    kube::Call read;
    std::string finalizers_at;
  };
  using Batch = std::vector<Job*>;

  bool forces() const { return !plan_.obstacle.node.empty(); }
  bool Carries(const Json& object, const std::string& pointer) const {
    return std::ranges::count(TextsAt(object, pointer), plan_.obstacle.finalizer) > 0;
  }

  Task<void> Attempt(Batch batch) {
    co_await CheckSurroundings(batch);
    std::erase_if(batch, [](const Job* job) { return job->change.has_value(); });
    std::vector<kube::Call> calls;
    for (const Job* job : batch) calls.push_back(job->read);
    const std::vector<absl::StatusOr<Json>> current = co_await client_.SendAll(calls);

    calls.clear();
    Batch writing;
    std::vector<UnstickRecord> records;
    for (std::size_t index = 0; index < batch.size(); ++index) {
      Job& job = *batch[index];
      if (!current[index].ok()) job.change = ChangeFromError(job.object, current[index].status());
      if (job.change) continue;
      const Json& object = *current[index];
      kube::Call call = forces() ? ForceOut(job, object) : Release(job, object);
      if (job.change) continue;
      calls.push_back(std::move(call));
      writing.push_back(&job);
      records.push_back({job.object, TextAt(object, "/metadata/resourceVersion"),
                         TextsAt(object, job.finalizers_at), uids_[job.ns()], user_});
    }
    for (UnstickRecord& record : records) {
      record.more_follow = &record != &records.back();
      const absl::Status written = co_await Audit(record);
      if (written.ok()) continue;
      audit_status_ = Cannot("write the audit record", absl::InternalError(written.message()));
      for (Job* job : writing) job->change = ChangeFromError(job->object, audit_status_);
      co_return;
    }
    const std::vector<absl::StatusOr<Json>> replies = co_await client_.SendAll(calls);
    co_await Judge(writing, replies);
  }

  // Settles the jobs whose namespace, node or type rules a change out.
  Task<void> CheckSurroundings(const Batch& batch) {
    std::vector<kube::Call> reads;
    std::map<std::string, std::size_t> places;
    for (Job* job : batch) {
      const std::string& uid = uids_[job->ns()];
      if (!audit_status_.ok()) {
        job->change = ChangeFromError(job->object, audit_status_);
      } else if (uid.empty() || (job->IsNamespace() && job->object.uid != uid)) {
        job->Settle(kSkipped, "it is in another namespace");
      } else if (places.emplace(job->ns(), reads.size()).second) {
        reads.push_back({.request = {.target = kube::NamespacePath(job->ns())}});
      }
    }
    const std::vector<absl::StatusOr<Json>> namespaces = co_await client_.SendAll(reads);
    absl::Status lost;
    if (forces() && !reads.empty()) lost = co_await CheckNodeIsLost(client_, plan_.obstacle.node);
    for (Job* job : batch) {
      if (job->change) continue;
      const absl::StatusOr<Json>& ns = namespaces[places.at(job->ns())];
      if (!ns.ok() && !absl::IsNotFound(ns.status())) {
        job->change = ChangeFromError(job->object, ns.status());
      } else if (!ns.ok() || TextAt(*ns, "/metadata/uid") != uids_[job->ns()] ||
                 !IsTerminating(*ns)) {
        job->Settle(kSkipped, "its namespace is gone or is not the terminating one");
      } else if (!lost.ok()) {
        job->change = ChangeFromError(job->object, lost);
      } else {
        Locate(*job, namespaces_[job->ns()] = *ns);
      }
    }
  }

  void Locate(Job& job, const Json& ns) const {
    const kube::Discovered& discovered = cluster_.discovered();
    const auto& types = job.IsNamespace() ? discovered.cluster_wide : discovered.types;
    if (const auto type = types.find(job.object.type); type != types.end()) job.type = type->second;
    Request& read = job.read.request;
    if (job.IsNamespace()) {
      read.target = kube::NamespacePath(job.ns());
    } else if (forces()) {
      read.target = PodPath(job.ns(), job.object.name);
    } else if (job.type) {
      read.target = job.type->ObjectPath(job.ns(), job.object.name);
      read.accept = RecordsOversizedObject(ns) ? kube::kJson : kube::kAcceptMetadata;
    } else {
      job.Settle(kFailed, "its type is not being served");
    }
  }

  // These two return the write, unless they settle the job.
  kube::Call Release(Job& job, const Json& current) {
    const std::string& finalizer = plan_.obstacle.finalizer;
    const bool in_spec = job.IsNamespace() && finalizer != kube::kKubernetesFinalizer &&
                         Carries(current, "/spec/finalizers");
    job.finalizers_at = in_spec ? "/spec/finalizers" : "/metadata/finalizers";
    std::vector<std::string> kept = TextsAt(current, job.finalizers_at);
    const bool waits = IsTerminating(current) || IsTooLargeToMark(namespaces_[job.ns()], current);
    if (TextAt(current, "/metadata/uid") != job.object.uid || !waits ||
        std::erase(kept, finalizer) == 0) {
      job.Settle(kSkipped, "it no longer waits for this finalizer");
      return {};
    }
    const boost::json::array list(kept.begin(), kept.end());
    const std::string& path = job.read.request.target;
    if (in_spec) {
      // The endpoint takes the metadata from the body too, so all of it goes back as read.
      Json body = current;
      body.at("spec").at("finalizers") = list;
      return {.request = {.method = Method::kPut,
                          .target = path + "/finalize",
                          .body = boost::json::serialize(body)},
              .verb = "update"};
    }
    // The patch replaces the whole list, so it must apply to the version that was read.
    const boost::json::object metadata{
        {"uid", job.object.uid},
        {"resourceVersion", TextAt(current, "/metadata/resourceVersion")},
        {"finalizers", list}};
    return {
        .request = {.method = Method::kPatch,
                    .target = path,
                    .accept = kube::kAcceptMetadata,
                    .content_type = kube::kMergePatch,
                    .body = boost::json::serialize(boost::json::object{{"metadata", metadata}})},
        .verb = "patch"};
  }

  kube::Call ForceOut(Job& job, const Json& current) const {
    const std::optional<StoppingPod> pod = AsStoppingPod(current);
    if (!pod || pod->uid != job.object.uid || pod->node != plan_.obstacle.node) {
      job.Settle(kSkipped, "it no longer waits for this node");
    }
    job.finalizers_at = "/metadata/finalizers";
    return DeleteByUid(job.read.request.target, job.object.uid,
                       {.grace_period = std::chrono::seconds(0)});
  }

  // Admission can undo a change and still answer OK, or answer NotFound about something else. So
  // a change counts once the reply or a read shows it.
  Task<void> Judge(const Batch& batch, const std::vector<absl::StatusOr<Json>>& replies) {
    std::vector<std::size_t> in_doubt;
    std::vector<kube::Call> reads;
    for (std::size_t index = 0; index < batch.size(); ++index) {
      Job& job = *batch[index];
      const absl::StatusOr<Json>& reply = replies[index];
      if (absl::IsAborted(reply.status())) continue;
      if (reply.ok() && !forces() && TextAt(*reply, "/metadata/uid") == job.object.uid &&
          !Carries(*reply, job.finalizers_at)) {
        // A Namespace can have it in both lists.
        if (!Carries(*reply, "/metadata/finalizers")) job.Settle(kDone, "");
        continue;
      }
      in_doubt.push_back(index);
      reads.push_back(job.read);
    }
    const std::vector<absl::StatusOr<Json>> after = co_await client_.SendAll(reads);
    for (std::size_t index = 0; index < after.size(); ++index) {
      Job& job = *batch[in_doubt[index]];
      const absl::Status& sent = replies[in_doubt[index]].status();
      const absl::StatusOr<Json>& now = after[index];
      if (now.ok() ? TextAt(*now, "/metadata/uid") != job.object.uid
                   : absl::IsNotFound(now.status())) {
        sent.ok() ? job.Settle(kDone, "") : job.Settle(kSkipped, "it is already gone");
      } else if (now.ok() && kube::SaysNotFound(sent)) {
        job.Settle(kFailed,
                   "it is still there, and admission refuses the change: " + MessageOf(sent));
      } else if (!sent.ok() && !kube::SaysNotFound(sent)) {
        job.Settle(kFailed, MessageOf(sent));
      } else if (!now.ok()) {
        job.Settle(kFailed, MessageOf(Cannot("confirm the change", now.status())));
      } else if (forces() && !AsStoppingPod(*now) && !TextsAt(*now, job.finalizers_at).empty()) {
        job.Settle(kPending, "a finalizer holds it");
      } else if (forces()) {
        job.Settle(kFailed, "it is still there after its delete");
      } else if (!Carries(*now, job.finalizers_at)) {
        job.Settle(kDone, "");
      } else {
        const auto report = [&] { return WhoPutsItBack(job); };
        job.Settle(kFailed, co_await cluster_.Settle(report));
      }
    }
  }

  std::string WhoPutsItBack(const Job& job) {
    std::vector<Admitter> admitters;
    if (job.type) {
      admitters = AdmittersOf(cluster_, namespaces_[job.ns()],
                              {"UPDATE", job.type->group, job.type->resource});
    }
    std::erase_if(admitters, [](const Admitter& admitter) { return !admitter.Mutates(); });
    return "the finalizer was put back; exempt this namespace from " +
           (admitters.empty() ? "the mutating webhook or policy that did it" : NamesOf(admitters));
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

  TaskClient& client_;
  ObjectCache cluster_;
  const UnstickPlan& plan_;
  const std::shared_ptr<UnstickAudit> audit_;
  const std::string user_;
  // Of the plan's namespaces, by name: the UID, and the object as last read.
  std::map<std::string, std::string> uids_;
  NamespaceObjects namespaces_;
  absl::Status audit_status_;
};

}  // namespace

Task<absl::StatusOr<std::vector<Change>>> Unstick(TaskClient& client, const UnstickPlan& plan,
                                                  const UnstickAudit& audit,
                                                  const InspectOptions& options) {
  if (!audit) co_return absl::InvalidArgumentError("an audit callback is required");
  absl::Status valid = ValidateObstacle(plan.obstacle);
  for (const NamespaceRef& ns : plan.namespaces) valid.Update(ValidateNamespaceName(ns.name));
  if (!valid.ok()) co_return valid;
  absl::StatusOr<kube::Discovered> discovered = kube::Discovered();
  if (plan.obstacle.node.empty()) discovered = co_await client.Discover();
  if (!discovered.ok()) co_return discovered.status();
  const std::string user = co_await AskUsername(client);
  Unsticker unsticker(client, *discovered, plan, audit, user);
  co_return co_await unsticker.Run(options);
}

}  // namespace nsctl::tools
