#include "timing/request_flow.h"

#include <algorithm>
#include <array>

#include "absl/time/time.h"
#include "api/handlers.h"
#include "api/watch.h"

namespace nsctl::fake {
namespace {

enum class Mishap { kNone, kServerError, kThrottle, kTimeout, kReset, kCutBody };

Mishap DrawMishap(Cluster& cluster, const FaultConfig& faults) {
  if (cluster.Chance(faults.server_error)) return Mishap::kServerError;
  if (cluster.Chance(faults.throttle)) return Mishap::kThrottle;
  if (cluster.Chance(faults.timeout)) return Mishap::kTimeout;
  if (cluster.Chance(faults.reset)) return Mishap::kReset;
  return cluster.Chance(faults.cut_body) ? Mishap::kCutBody : Mishap::kNone;
}

std::optional<int> RefusalCode(FaultConfig& faults, const ApiRequest& request) {
  if (!request.MeetsFaults()) return std::nullopt;
  for (Refusal& refusal : faults.refusals) {
    if (refusal.verb.value_or(request.verb) == request.verb && refusal.times.value_or(1) > 0 &&
        (refusal.resource.empty() || refusal.resource == request.resource) &&
        (refusal.ns.empty() || refusal.ns == request.ns)) {
      if (refusal.times) --*refusal.times;
      return refusal.code;
    }
  }
  return std::nullopt;
}

template <typename Key>
Duration CostOf(const std::map<Key, Duration>& costs, const Key& key) {
  const auto found = costs.find(key);
  return found != costs.end() ? found->second : Duration::zero();
}

// The apiserver reads an object before it deletes it. Events have no cache, so they are read
// twice; a pod is marked in between, which the cache has yet to see.
int EtcdRepliesToDelete(const ApiRequest& request) {
  return request.plural == "pods" ? 4 : request.plural == "events" ? 3 : 2;
}

// Not counting those for the items of a deletecollection.
int EtcdReplies(const ApiRequest& request) {
  if (request.resource == "discovery" || request.Query("resourceVersion") == "0") return 0;
  if (request.verb == Verb::kDelete) return EtcdRepliesToDelete(request);
  return request.verb == Verb::kWatch ? 0 : 1;
}

class RequestFlow : public std::enable_shared_from_this<RequestFlow> {
 public:
  RequestFlow(Cluster& cluster, Capacity& capacity, ApiRequest request,
              std::shared_ptr<ReplyChannel> channel)
      : cluster_(cluster),
        capacity_(capacity),
        request_(std::move(request)),
        channel_(std::move(channel)) {}

  void Start() {
    deadline_ = cluster_.clock->Now() + TimeAllowed();
    if (const auto code = RefusalCode(cluster_.config.faults, request_)) {
      return Respond(ErrorWithCode(*code, "refused by a configured fault").ToAnswer());
    }
    mishap_ = DrawMishap(cluster_, cluster_.FaultsFor(request_));
    const bool takes_effect = mishap_ == Mishap::kNone || mishap_ == Mishap::kCutBody ||
                              (mishap_ != Mishap::kThrottle && cluster_.Chance(0.5));
    if (!takes_effect || (request_.verb == Verb::kWatch && mishap_ != Mishap::kNone))
      return Respond({});
    capacity_.Enter([self = shared_from_this()](bool seated) {
      if (!seated) return self->Respond(ErrorWithCode(429, "").ToAnswer());
      self->Wait();
    });
  }

 private:
  const CostConfig& cost() const { return cluster_.config.cost; }

  std::function<void()> Then(void (RequestFlow::*step)()) {
    return [self = shared_from_this(), step] { (*self.*step)(); };
  }

  Duration TimeAllowed() const {
    const Duration limit = cluster_.config.request_timeout;
    absl::Duration asked;
    if (!absl::ParseDuration(request_.Query("timeout"), &asked) || asked <= absl::ZeroDuration())
      return limit;
    return std::min(limit, absl::ToChronoNanoseconds(asked));
  }

  void Wait() {
    Duration wait = CostOf(cost().per_resource, request_.resource) +
                    cost().etcd_latency * EtcdReplies(request_);
    if (cost().cache_catch_up_interval > Duration::zero() &&
        (request_.verb == Verb::kList || request_.verb == Verb::kDeleteCollection) &&
        request_.Query("resourceVersion").empty() && request_.Query("continue").empty()) {
      const TypePtr type = cluster_.FindType(request_.resource);
      if (type && !type->Is("events")) wait += capacity_.CacheWait(*type->collection);
    }
    if (wait <= Duration::zero()) return Work();
    cluster_.After(std::min(wait, deadline_ - cluster_.clock->Now()), Then(&RequestFlow::Work));
  }

  void Work() {
    capacity_.Work(CostOf(cost().per_verb, request_.verb), Then(&RequestFlow::Execute));
  }

  void Execute() {
    try {
      CheckTimeLeft();
      if (request_.verb == Verb::kWatch) {
        if (!channel_->closed()) StartWatch(cluster_, request_, *channel_);
        capacity_.Leave();
      } else if (request_.verb == Verb::kDeleteCollection &&
                 cost().per_item_deleted + cost().etcd_latency > Duration::zero()) {
        deletion_.emplace(cluster_, request_);
        ContinueDeletion();
      } else {
        answer_ = Serve(cluster_, request_);
        capacity_.Work(cost().per_item_listed * answer_.items, Then(&RequestFlow::Finish));
      }
    } catch (const ApiError& error) {
      Fail(error);
    }
  }

  void ContinueDeletion() {
    if (deletion_->done()) {
      answer_ = deletion_->Finish();
      return Finish();
    }
    if (cost().etcd_latency <= Duration::zero()) return WorkOnItem();
    cluster_.After(cost().etcd_latency * EtcdRepliesToDelete(request_),
                   Then(&RequestFlow::WorkOnItem));
  }

  void WorkOnItem() { capacity_.Work(cost().per_item_deleted, Then(&RequestFlow::DeleteOne)); }

  void DeleteOne() {
    try {
      CheckTimeLeft();
      // As the real server does, it stops when the client hangs up.
      if (channel_->closed()) return capacity_.Leave();
      deletion_->DeleteNext();
      ContinueDeletion();
    } catch (const ApiError& error) {
      Fail(error);
    }
  }

  void CheckTimeLeft() const {
    if (channel_->severed() || cluster_.clock->Now() >= deadline_) {
      throw ErrorWithCode(504, "Timeout: request did not complete within the allotted timeout");
    }
  }

  void Fail(const ApiError& error) {
    answer_ = error.ToAnswer();
    Finish();
  }

  void Finish() {
    capacity_.Leave();
    Respond(std::move(answer_));
  }

  void Respond(Answer answer) {
    absl::Status end;
    switch (mishap_) {
      case Mishap::kTimeout:
        return;
      case Mishap::kReset:
        return channel_->Send(absl::UnavailableError("connection reset by peer"));
      case Mishap::kServerError:
        answer = ErrorWithCode(std::array{500, 503, 504}[cluster_.random() % 3], "a random fault")
                     .ToAnswer();
        break;
      case Mishap::kThrottle:
        answer = ErrorWithCode(429, "").ToAnswer();
        break;
      case Mishap::kCutBody:
        if (answer.head.status == 0) answer = JsonAnswer("");
        answer.body.resize(answer.body.size() / 2);
        end = absl::UnavailableError("the reply was cut short");
        break;
      case Mishap::kNone:
        break;
    }
    answer.head.date = std::chrono::floor<std::chrono::seconds>(cluster_.WallNow());
    channel_->Send(std::move(answer.head));
    if (!answer.body.empty()) channel_->Send(std::move(answer.body));
    channel_->Send(std::move(end));
  }

  Cluster& cluster_;
  Capacity& capacity_;
  const ApiRequest request_;
  std::shared_ptr<ReplyChannel> channel_;
  TimePoint deadline_;
  Mishap mishap_ = Mishap::kNone;
  std::optional<CollectionDeletion> deletion_;
  Answer answer_;
};

}  // namespace

void StartRequestFlow(Cluster& cluster, Capacity& capacity, ApiRequest request,
                      std::shared_ptr<ReplyChannel> channel) {
  std::make_shared<RequestFlow>(cluster, capacity, std::move(request), std::move(channel))->Start();
}

}  // namespace nsctl::fake
