#include "deletion/deletion.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <boost/json/serialize.hpp>

#include "base/backoff.h"
#include "kube/watch.h"
#include "nsctl/text.h"

namespace nsctl::deletion {
namespace {

constexpr Backoff kRequestBackoff{.base = std::chrono::milliseconds(100),
                                  .max = std::chrono::seconds(5)};

constexpr int kMostConflicts = 10;

// The first refusal may be only an expired credential, which is then renewed.
constexpr int kRefusalsBeforeGivingUp = 2;

constexpr Duration kOwnWatchLife = std::chrono::days(1);
// A gateway may delay a watch's events.
constexpr Duration kOwnWatchPatience = std::chrono::seconds(2);

bool IsRefusal(const absl::Status& status) {
  return absl::IsPermissionDenied(status) || absl::IsUnauthenticated(status);
}

// An admission webhook chooses its own status code. These two would mean something else to our
// callers.
absl::Status AsRefusal(const absl::Status& error) {
  return kube::SaysNotFound(error) || absl::IsInvalidArgument(error)
             ? absl::PermissionDeniedError(error.message())
             : error;
}

}  // namespace

ControllerConfig WithLocalDefaults(ControllerConfig config) {
  std::random_device entropy;
  if (!config.random_seed) config.random_seed = entropy();
  if (config.leader_election.identity.empty()) {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    config.leader_election.identity =
        fmt::format("{}_{:08x}{:08x}", host.data(), entropy(), entropy());
  }
  return config;
}

Deletion::Deletion(DeletionServices& services, controller::Supervisor* supervisor, NamespaceRef ns,
                   DeletePriority priority)
    : services_(services), ns_(std::move(ns)), supervisor_(supervisor), priority_(priority) {}

Task<absl::Status> Deletion::Send(std::optional<Json> known) {
  if (supervisor_ != nullptr && !supervisor_->MayDelete()) {
    co_return absl::UnavailableError("cannot tell that this is a test cluster");
  }
  if (supervisor_ != nullptr && !following_) following_ = Follow();
  absl::StatusOr<Json> object = known.value_or(Json());
  if (!known) object = co_await Read();
  for (int conflicts = 0; object.ok(); ++conflicts) {
    spared_ = services_.guards.WhySpared(ns_.name, *object);
    if (!spared_.empty()) {
      request_.reset();
      co_return absl::FailedPreconditionError("namespace " + ns_.name + " " + spared_);
    }
    if (supervisor_ != nullptr && !request_) request_ = supervisor_->Request(ns_, priority_);
    if (kube::IsTerminating(*object)) {
      // It may have gone between that read and the watch.
      must_read_ = must_read_ || known.has_value();
      co_return absl::OkStatus();
    }

    if (supervisor_ != nullptr && supervisor_->HasSteps()) {
      const absl::Status cleared = co_await AskSteps(*object);
      if (!cleared.ok()) co_return Cannot("delete namespace " + ns_.name, cleared);
    }

    kube::DeleteTerms terms;
    // The labels that let it be deleted must still be there.
    if (services_.guards.go_by_labels())
      terms.resource_version = kube::TextAt(*object, "/metadata/resourceVersion");
    const kube::Call call = DeleteByUid(kube::NamespacePath(ns_.name), ns_.uid, terms);
    absl::StatusOr<Json> reply = co_await services_.client.Send(call);
    if (reply.ok() && kube::IsTerminating(*reply)) co_return absl::OkStatus();
    if (reply.ok()) reply = absl::UnknownError("it is still active after its DELETE");
    // It may have taken effect all the same, or someone else may have been quicker.
    object = co_await Read();
    const bool is_settled =
        object.ok() ? kube::IsTerminating(*object) : absl::IsNotFound(object.status());
    if (!is_settled && (!absl::IsAborted(reply.status()) || conflicts == kMostConflicts)) {
      co_return Cannot("delete namespace " + ns_.name, AsRefusal(reply.status()));
    }
  }
  co_return object.status();
}

// No finalizer can be added after the DELETE, and no stock controller waits for a step.
Task<absl::Status> Deletion::AskSteps(const Json& object) {
  // A namespace that may not be deleted must not be cleaned up.
  if (!rehearsed_ && supervisor_->HasStepBeforeContent(LabelsOf(object))) {
    const kube::Call call = DeleteByUid(kube::NamespacePath(ns_.name), ns_.uid, {.dry_run = true});
    const absl::StatusOr<Json> reply = co_await services_.client.Send(call);
    if (kube::SaysObjectIsGone(reply.status())) co_return reply.status();
    if (!reply.ok()) co_return AsRefusal(reply.status());
    rehearsed_ = true;
  }
  controller::StepsReadiness readiness =
      supervisor_->PrepareSteps(boost::json::serialize(object), [this] { news_.Ring(); });
  interest_in_steps_ = std::move(readiness.interest);
  awaits_step_ = !readiness.status.ok() && interest_in_steps_.has_value();
  co_return readiness.status;
}

// Only on this path does a Role in the namespace cover a watch of the Namespace.
Task<void> Deletion::WatchWhileAllowed() {
  own_watch_ = kube::Watch(
      services_.client.api(),
      {.path = "/api/v1/watch/namespaces/" + text::PercentEncode(ns_.name),
       .timeout = kOwnWatchLife},
      [this](const kube::WatchEvent& event) {
        own_watch_is_open_ = true;
        if (event.type == kube::WatchEvent::Type::kDeleted) departed_.insert(event.meta.uid);
        news_.Ring();
      },
      [this](const absl::Status&) {
        own_watch_is_open_ = false;
        news_.Ring();
      });
  co_await news_.WaitFor(kOwnWatchPatience);
}

Task<absl::Status> Deletion::AwaitDeparture(TimePoint until) {
  int failures = 0;
  int refusals = 0;
  while (!HasDeparted()) {
    if (clock_.Now() >= until) co_return absl::OkStatus();
    if (must_read_) {
      const absl::StatusOr<Json> object = co_await Read();
      if (absl::IsNotFound(object.status())) break;
      if (own_watch_is_open_ && IsRefusal(last_read_)) last_read_ = absl::OkStatus();
      refusals = IsRefusal(last_read_) ? refusals + 1 : 0;
      if (refusals == kRefusalsBeforeGivingUp) co_return object.status();
    }
    Duration wait = until - clock_.Now();
    if (must_read_) wait = std::min(wait, RetryDelay(failures++));
    co_await news_.WaitFor(wait);
  }
  co_return absl::NotFoundError("");
}

Handle Deletion::Follow() {
  const auto on_gone = [this](const std::string& uid) {
    departed_.insert(uid);
    news_.Ring();
  };
  const auto on_listed = [this](const std::set<std::string>& present) {
    if (present.contains(ns_.uid)) return;
    must_read_ = true;
    news_.Ring();
  };
  return supervisor_->informer().Follow(ns_.name, {on_gone, on_listed});
}

Task<absl::StatusOr<Json>> Deletion::Read() {
  must_read_ = false;
  absl::StatusOr<Json> object = co_await ReadAgain(services_.client, ns_);
  last_read_ = object.status();
  if (!object.ok()) {
    must_read_ = true;
    co_return Cannot("read namespace " + ns_.name, object.status());
  }
  // Pin the UID, so that no retry can delete a new namespace of the same name.
  ns_.uid = kube::TextAt(*object, "/metadata/uid");
  if (ns_.uid.empty()) co_return absl::DataLossError("namespace " + ns_.name + " has no UID");
  co_return std::move(object);
}

Duration Deletion::RetryDelay(int failures) {
  return kRequestBackoff.After(failures, services_.random());
}

}  // namespace nsctl::deletion
