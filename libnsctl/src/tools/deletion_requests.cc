#include "tools/deletion_requests.h"

#include <algorithm>
#include <set>

#include "policy/backoff.h"
#include "tools/deletion_plan.h"
#include "tools/namespaces.h"

namespace nsctl::tools {
namespace {

constexpr policy::Backoff kRequestBackoff{.base = std::chrono::milliseconds(100),
                                          .max = std::chrono::seconds(5)};

// As good as for ever, and yet safe to add to a time.
constexpr Duration kLongestWait = std::chrono::years(10);

// A look costs a request for each type, so they must not follow each other closely.
constexpr Duration kShortestExtension = std::chrono::seconds(1);

// Long enough for a DELETE that is on its way to land, and for the engine to see it.
constexpr Duration kTicketAfterlife = std::chrono::minutes(5);

bool MayPass(const absl::Status& error) {
  return !absl::IsPermissionDenied(error) && !absl::IsFailedPrecondition(error) &&
         !absl::IsInvalidArgument(error) && !absl::IsUnimplemented(error);
}

// Admission chooses its own code. These two mean something else to our callers.
absl::Status AsRefusal(const absl::Status& error) {
  return absl::IsNotFound(error) || absl::IsInvalidArgument(error)
             ? absl::PermissionDeniedError(error.message())
             : error;
}

// How long until every pod has had its grace period and then `patience`. Zero if all have.
Duration TimeOwedToPods(const Explanation& look, WallTime now, Duration patience) {
  Duration owed{};
  for (const Blocker& blocker : look.blockers) {
    if (blocker.kind != BlockerKind::kTerminatingPod || !blocker.since) continue;
    const WallTime grace_ends = std::clamp(*blocker.since, now - kLongestWait, now + kLongestWait);
    owed = std::max<Duration>(owed, grace_ends - now + patience);
  }
  return owed;
}

// How many things remain, if a namespace controller can remove them all by itself.
std::optional<std::int64_t> WorkLeft(const Explanation& look) {
  std::int64_t count = 0;
  for (const Blocker& blocker : look.blockers) {
    const bool is_ours =
        blocker.kind == BlockerKind::kLeftToStock ||
        (blocker.kind == BlockerKind::kSpecFinalizer && blocker.finalizer == kube::kOurFinalizer);
    if (!is_ours && blocker.kind != BlockerKind::kContent) return std::nullopt;
    count += blocker.count;
  }
  return count;
}

}  // namespace

// Within it, NotFound means that the namespace is gone.
class DeletionRequests::Request {
 public:
  Request(DeletionRequests& owner, NamespaceRef ns, Duration patience,
          std::function<void(absl::StatusOr<Explanation>)> done)
      : owner_(owner),
        config_(owner.guards_.controller),
        ns_(std::move(ns)),
        patience_(patience == Duration::zero() ? kLongestWait : std::min(patience, kLongestWait)),
        client_(owner.supervisor_.client(), config_.discovery.stateless_groups, kube::Lane::kAhead),
        task_(clock_, Answer(), std::move(done)) {}

  // Under `only_requested`, a deletion that we began and the engine has yet to see would be
  // left half done.
  ~Request() {
    if (ticket_ && !seen_gone_) owner_.KeepForAWhile(*std::move(ticket_));
  }

 private:
  Task<absl::StatusOr<Explanation>> Answer() {
    const absl::Status status = co_await Run();
    if (status.ok()) co_return std::move(look_);
    if (!absl::IsNotFound(status)) co_return status;
    seen_gone_ = true;
    co_return Explanation{.name = ns_.name, .state = Explanation::State::kAbsent};
  }

  // OK if it is stuck on what `look_` says.
  Task<absl::Status> Run() {
    if (patience_ < Duration::zero()) {
      co_return absl::InvalidArgumentError("patience must not be negative");
    }
    absl::Status status = CheckDeletable(ns_.name, nullptr, owner_.guards_);
    if (!status.ok()) co_return status;
    Follow();
    status = co_await Persist(&Request::TryToDelete);
    if (!status.ok()) co_return status;

    const Duration hold = config_.test_cluster ? Duration::zero() : config_.hold;
    for (Duration wait = std::min(hold, kLongestWait) + patience_; wait > Duration::zero();
         wait = FurtherWait()) {
      status = co_await AwaitDeparture(wait);
      if (status.ok()) status = co_await Persist(&Request::TryToLook);
      if (!status.ok()) co_return status;
    }
    co_return absl::OkStatus();
  }

  void Follow() {
    const auto on_gone = [this](const std::string& uid) {
      departed_.insert(uid);
      news_.Ring();
    };
    const auto on_gap_closed = [this] {
      must_read_ = true;
      news_.Ring();
    };
    following_ = owner_.departures_.Follow(ns_.name, {on_gone, on_gap_closed});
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
      co_await AwaitNews(std::min(until, RetryTime(failures)));
    }
  }

  // The first read pins the UID, so that no retry can reach the name's next owner.
  Task<absl::StatusOr<Json>> Read() {
    must_read_ = false;
    absl::StatusOr<Json> object = co_await client_.Get(kube::NamespacePath(ns_.name));
    if (!object.ok()) {
      must_read_ = true;
      co_return Cannot("read namespace " + ns_.name, object.status());
    }
    const std::string uid = TextAt(*object, "/metadata/uid");
    if (uid.empty()) co_return absl::DataLossError("namespace " + ns_.name + " has no UID");
    if (ns_.uid.empty()) ns_.uid = uid;
    if (uid != ns_.uid) co_return absl::NotFoundError("its name has been reused");
    co_return std::move(object);
  }

  absl::Status CheckGuards(const Json& object) const {
    const std::vector<std::string>& uids = config_.namespace_uids;
    if (!uids.empty() && std::ranges::count(uids, ns_.uid) == 0) {
      return absl::FailedPreconditionError("namespace " + ns_.name +
                                           " is protected, as its UID is not in namespace_uids");
    }
    return CheckDeletable(ns_.name, object, owner_.guards_);
  }

  Task<absl::Status> TryToDelete() {
    if (!owner_.supervisor_.MayDelete()) {
      co_return absl::UnavailableError("cannot tell that this is a test cluster");
    }
    absl::StatusOr<Json> object = co_await Read();
    if (!object.ok()) co_return object.status();
    if (absl::Status allowed = CheckGuards(*object); !allowed.ok()) co_return allowed;
    if (!ticket_) ticket_ = owner_.supervisor_.Request(ns_);
    if (IsTerminating(*object)) co_return absl::OkStatus();

    kube::DeleteTerms terms;
    // The labels that let it be deleted must still be there.
    if (!config_.namespace_selector.empty()) {
      terms.resource_version = TextAt(*object, "/metadata/resourceVersion");
    }
    const kube::Call call = DeleteByUid(kube::NamespacePath(ns_.name), ns_.uid, terms);
    const absl::StatusOr<Json> reply = co_await client_.Send(call);
    if (reply.ok()) co_return absl::OkStatus();
    // It may have taken effect all the same, or someone else may have been quicker.
    object = co_await Read();
    if (!object.ok()) co_return object.status();
    if (IsTerminating(*object)) co_return absl::OkStatus();
    co_return Cannot("delete namespace " + ns_.name, AsRefusal(reply.status()));
  }

  // OK once `wait` has passed with no sign that it has gone.
  Task<absl::Status> AwaitDeparture(Duration wait) {
    const TimePoint until = clock_.Now() + wait;
    int failures = 0;
    while (!HasDeparted()) {
      if (clock_.Now() >= until) co_return absl::OkStatus();
      TimePoint wake_at = until;
      if (must_read_) {
        const absl::StatusOr<Json> object = co_await Read();
        if (absl::IsNotFound(object.status())) break;
        if (!object.ok()) wake_at = std::min(until, RetryTime(failures++));
      }
      co_await AwaitNews(wake_at);
    }
    co_return absl::NotFoundError("");
  }

  Task<absl::Status> TryToLook() {
    std::optional<absl::StatusOr<Explanation>> look;
    const Handle question =
        owner_.explanations_.Ask(ns_.name, [this, &look](absl::StatusOr<Explanation> answer) {
          look = std::move(answer);
          news_.Ring();
        });
    while (!look) {
      if (HasDeparted()) co_return absl::NotFoundError("");
      co_await news_.Wait();
    }
    // Explain goes by name, and takes a while.
    const absl::StatusOr<Json> object = co_await Read();
    if (!object.ok()) co_return object.status();
    if (!look->ok()) {
      co_return Cannot("tell why namespace " + ns_.name + " is still terminating", look->status());
    }
    if ((*look)->state != Explanation::State::kTerminating) {
      co_return absl::UnknownError("namespace " + ns_.name + " is not terminating after all");
    }
    look_ = **std::move(look);
    co_return absl::OkStatus();
  }

  // After a look. Zero means that it is stuck.
  Duration FurtherWait() {
    const Duration owed = TimeOwedToPods(look_, clock_.WallNow(), patience_);
    const std::optional<std::int64_t> left = WorkLeft(look_);
    if (owed > Duration::zero()) return std::max(owed, kShortestExtension);
    if (!left || *left >= least_work_left_) return Duration::zero();
    least_work_left_ = *left;
    return std::max(patience_, kShortestExtension);
  }

  Task<void> AwaitNews(TimePoint until) {
    const Handle timer =
        clock_.Schedule(std::max(until - clock_.Now(), Duration::zero()), [this] { news_.Ring(); });
    co_await news_.Wait();
  }

  TimePoint RetryTime(int failures) {
    return clock_.Now() + kRequestBackoff.After(failures, owner_.random_());
  }

  bool HasDeparted() const { return !ns_.uid.empty() && departed_.contains(ns_.uid); }

  DeletionRequests& owner_;
  const ControllerConfig& config_;
  NamespaceRef ns_;
  const Duration patience_;
  Client client_;
  Clock& clock_ = client_.clock();
  Bell news_{clock_};
  // The UIDs of this name that were seen to go.
  std::set<std::string> departed_;
  // No read has succeeded since the watch last had a gap.
  bool must_read_ = false;
  bool seen_gone_ = false;
  Explanation look_;
  std::int64_t least_work_left_ = std::numeric_limits<std::int64_t>::max();
  std::optional<Handle> ticket_;
  Handle following_;
  // Last, since it starts at once.
  RunningTask<absl::StatusOr<Explanation>> task_;
};

DeletionRequests::DeletionRequests(controller::Supervisor& supervisor,
                                   const ControllerConfig& config)
    : supervisor_(supervisor),
      guards_{.controller = config},
      random_(*config.random_seed),
      departures_(supervisor.client(), random_),
      explanations_(supervisor.client(), config.discovery.stateless_groups) {}

Handle DeletionRequests::Start(NamespaceRef ns, Duration patience,
                               std::function<void(absl::StatusOr<Explanation>)> done) {
  return Handle(
      [request = std::make_shared<Request>(*this, std::move(ns), patience, std::move(done))] {});
}

void DeletionRequests::KeepForAWhile(Handle ticket) {
  const auto place = kept_tickets_.emplace(kept_tickets_.end());
  *place = supervisor_.client().clock().Schedule(
      kTicketAfterlife, [this, place, kept = std::make_shared<Handle>(std::move(ticket))] {
        kept_tickets_.erase(place);
      });
}

}  // namespace nsctl::tools
