#include "deletion/deletion_requests.h"

#include <algorithm>

#include "deletion/blockers.h"

namespace nsctl::deletion {
namespace {

// Reading the blockers costs a request for each type, so those reads must not follow each other
// closely.
constexpr Duration kShortestExtension = std::chrono::seconds(1);

// Long enough for a DELETE that is on its way to land, and for the engine to see it.
constexpr Duration kRequestAfterlife = std::chrono::minutes(5);

bool MayPass(const absl::Status& error) {
  return !absl::IsPermissionDenied(error) && !absl::IsFailedPrecondition(error) &&
         !absl::IsInvalidArgument(error) && !absl::IsUnimplemented(error);
}

// How long until every pod has had its grace period and then `patience`. Zero if all have.
Duration TimeOwedToPods(const Explanation& explanation, WallTime now, Duration patience) {
  Duration owed{};
  for (const Blocker& blocker : explanation.blockers) {
    if (blocker.kind != BlockerKind::kTerminatingPod || !blocker.since) continue;
    const WallTime grace_ends = std::clamp(*blocker.since, now - kLongestWait, now + kLongestWait);
    owed = std::max<Duration>(owed, grace_ends - now + patience);
  }
  return owed;
}

// How many things remain, if a namespace controller can remove them all by itself.
std::optional<std::int64_t> WorkLeft(const Explanation& explanation) {
  std::int64_t count = 0;
  for (const Blocker& blocker : explanation.blockers) {
    const bool is_ours = blocker.kind == BlockerKind::kLeftToStock ||
                         (blocker.kind == BlockerKind::kSpecFinalizer &&
                          blocker.finalizer == kube::kKubernetesFinalizer);
    if (!is_ours && blocker.kind != BlockerKind::kContent) return std::nullopt;
    count += blocker.count;
  }
  return count;
}

}  // namespace

class DeletionRequests::Request : Deletion {
 public:
  Request(DeletionRequests& owner, Line& line, NamespaceRef ns, Duration patience,
          DeletePriority priority, std::function<void(absl::StatusOr<Explanation>)> done)
      : Deletion(line.services, &owner.supervisor_, std::move(ns), priority),
        owner_(owner),
        line_(line),
        patience_(patience == Duration::zero() ? kLongestWait : std::min(patience, kLongestWait)),
        task_(clock_, Answer(), std::move(done)) {}

  // Under `only_requested`, a deletion that we began and the engine has yet to see would be
  // left half done.
  ~Request() {
    if (request_ && !seen_gone_) owner_.KeepForAWhile(*std::move(request_));
  }

 private:
  Task<absl::StatusOr<Explanation>> Answer() {
    const absl::Status status = co_await Run();
    if (status.ok()) co_return std::move(explanation_);
    if (!absl::IsNotFound(status)) co_return status;
    seen_gone_ = true;
    co_return Explanation{.name = ns_.name, .state = Explanation::State::kAbsent};
  }

  // OK if it is stuck on what `explanation_` says.
  Task<absl::Status> Run() {
    if (patience_ < Duration::zero()) {
      co_return absl::InvalidArgumentError("patience must not be negative");
    }
    absl::Status status = services_.guards.Check(ns_.name, nullptr);
    if (status.ok()) status = co_await Persist(&Request::TryToDelete);
    for (Duration wait = owner_.hold_ + patience_; status.ok() && wait > Duration::zero();
         wait = FurtherWait()) {
      const TimePoint until = clock_.Now() + wait;
      // A refused credential may be renewed, but missing rights will not come back.
      do {
        status = co_await AwaitDeparture(until);
      } while (absl::IsUnauthenticated(status));
      if (status.ok()) status = co_await Persist(&Request::TryToExplain);
    }
    co_return status;
  }

  // Repeats a step, within the caller's patience, while it fails in a way that may pass.
  Task<absl::Status> Persist(Task<absl::Status> (Request::*step)()) {
    const TimePoint until = clock_.Now() + patience_;
    for (int failures = 0;; ++failures) {
      Task<absl::Status> attempt = (this->*step)();
      const absl::Status status = co_await std::move(attempt);
      if (HasDeparted()) co_return absl::NotFoundError("");
      if (status.ok() || absl::IsNotFound(status) || !MayPass(status) || clock_.Now() >= until) {
        co_return status;
      }
      Duration delay = until - clock_.Now();
      if (!std::exchange(awaits_step_, false)) delay = std::min(delay, RetryDelay(failures));
      co_await news_.WaitFor(delay);
    }
  }

  // Null if it goes meanwhile.
  template <typename Result>
  Task<std::shared_ptr<const Result>> Ask(BatchedRead<Result>& read) {
    std::shared_ptr<const Result> answer;
    const Handle question =
        read.Ask(ns_.name, [this, &answer](std::shared_ptr<const Result> given) {
          answer = std::move(given);
          news_.Ring();
        });
    while (!answer && !HasDeparted()) co_await news_.Wait();
    co_return answer;
  }

  Task<absl::Status> TryToDelete() {
    const auto dependents = co_await Ask(line_.dependents);
    if (!dependents) co_return absl::NotFoundError("");
    if (!dependents->ok()) co_return dependents->status();
    if (const auto why = (*dependents)->of.find(ns_.name); why != (*dependents)->of.end()) {
      co_return Guards::Refusal(ns_.name, why->second);
    }
    co_return co_await Send(std::nullopt);
  }

  Task<absl::Status> TryToExplain() {
    const auto explanations = co_await Ask(owner_.explanations_);
    if (!explanations) co_return absl::NotFoundError("");
    // The blockers are read by the namespace's name, which may have been reused in the meantime.
    const absl::StatusOr<Json> object = co_await Read();
    if (!object.ok()) co_return object.status();
    if (!explanations->ok()) {
      co_return Cannot("tell why namespace " + ns_.name + " is still terminating",
                       explanations->status());
    }
    explanation_ = *std::ranges::lower_bound(**explanations, ns_.name, {}, &Explanation::name);
    if (explanation_.state == Explanation::State::kTerminating) co_return absl::OkStatus();
    co_return absl::UnknownError("namespace " + ns_.name + " is not terminating after all");
  }

  // How much longer to wait, now that the blockers have been read. Zero means that the namespace is
  // stuck.
  Duration FurtherWait() {
    const Duration owed = TimeOwedToPods(
        explanation_, explanation_.explained_at.value_or(clock_.WallNow()), patience_);
    const std::optional<std::int64_t> left = WorkLeft(explanation_);
    if (owed > Duration::zero()) return std::max(owed, kShortestExtension);
    if (!left || *left >= least_work_left_) return Duration::zero();
    least_work_left_ = *left;
    return std::max(patience_, kShortestExtension);
  }

  DeletionRequests& owner_;
  Line& line_;
  const Duration patience_;
  bool seen_gone_ = false;
  Explanation explanation_;
  std::int64_t least_work_left_ = std::numeric_limits<std::int64_t>::max();
  // Last, since it starts at once.
  RunningTask<absl::StatusOr<Explanation>> task_;
};

DeletionRequests::Line::Line(kube::ApiClient& api, const ControllerConfig& config,
                             DeletePriority priority)
    : services(api, config, Guards(config), priority),
      dependents(api.clock(), [this](const std::vector<std::string>& names) {
        return FindProtectedDependents(services.client, names, services.guards);
      }) {}

DeletionRequests::DeletionRequests(controller::Supervisor& supervisor,
                                   const ControllerConfig& config)
    : supervisor_(supervisor),
      config_(config),
      hold_(config.test_cluster ? Duration::zero() : config.hold),
      explanations_(supervisor.client().clock(), [this](const std::vector<std::string>& names) {
        return ReadBlockers(LineOf(DeletePriority::kNormal).services.client, names);
      }) {}

Handle DeletionRequests::Start(NamespaceRef ns, Duration patience, DeletePriority priority,
                               std::function<void(absl::StatusOr<Explanation>)> done) {
  Line& line = LineOf(priority);
  return Handle([request = std::make_shared<Request>(*this, line, std::move(ns), patience, priority,
                                                     std::move(done))] {});
}

DeletionRequests::Line& DeletionRequests::LineOf(DeletePriority priority) {
  return lines_.try_emplace(priority, supervisor_.client(), config_, priority).first->second;
}

void DeletionRequests::KeepForAWhile(Handle request) {
  const auto place = kept_requests_.emplace(kept_requests_.end());
  *place = supervisor_.client().clock().Schedule(
      kRequestAfterlife, [this, place, kept = std::make_shared<Handle>(std::move(request))] {
        kept_requests_.erase(place);
      });
}

}  // namespace nsctl::deletion
