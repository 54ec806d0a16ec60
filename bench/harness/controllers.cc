#include "harness/controllers.h"

#include <utility>

#include "fmt/format.h"

namespace nsctl::bench {
namespace {

constexpr const char* kClaimsType = "persistentvolumeclaims";

Request WithoutFinalizers(std::string path) {
  return JsonRequest(Method::kPatch, std::move(path),
                     {{"metadata", boost::json::object{{"finalizers", nullptr}}}});
}

bool FollowsPods(const Manifest& manifest) {
  return (manifest.IsWorkload() && manifest.kind != "Job") || manifest.Is("", "Endpoints") ||
         manifest.Is("discovery.k8s.io", "EndpointSlice");
}

}  // namespace

ManagerQueue::ManagerQueue(fake::ApiServer& server, int workers, Sync sync)
    : client_(server.Connect({.name = "manager"}), {.qps = 20, .burst = 30}),
      idle_workers_(workers),
      sync_(std::move(sync)) {}

void ManagerQueue::Add(const std::string& ns) {
  if (!queued_.insert(ns).second) return;
  queue_.push_back(ns);
  client_.operations().After(Duration::zero(), [this] { StartWorkers(); });
}

void ManagerQueue::StartWorkers() {
  for (; idle_workers_ > 0 && !queue_.empty(); queue_.pop_front()) {
    queued_.erase(queue_.front());
    auto requests = std::make_shared<std::vector<Request>>(sync_(queue_.front()));
    if (requests->empty()) continue;
    --idle_workers_;
    SendInTurn(requests, 0);
  }
}

void ManagerQueue::SendInTurn(const std::shared_ptr<std::vector<Request>>& requests,
                              std::size_t next) {
  client_.Send((*requests)[next], [this, requests, next](const Reply& reply) {
    const bool is_overloaded = reply.status == 429 || reply.status >= 500 || reply.status == 0;
    if (is_overloaded) return SendInTurn(requests, next);
    if (next + 1 < requests->size()) return SendInTurn(requests, next + 1);
    ++idle_workers_;
    StartWorkers();
  });
}

SimulatedControllers::SimulatedControllers(fake::ApiServer& server, const Population& population,
                                           Duration finalizer_delay)
    : server_(server),
      population_(population),
      finalizer_delay_(finalizer_delay),
      operations_(server.Connect({.name = "kubelets and operators"})),
      claim_protection_(server, 1, [this](const std::string& ns) { return ReleaseClaims(ns); }) {
  for (const ShapeObject& object : population.objects) {
    const std::string type = object.Type();
    if (!object.finalizers.empty()) held_[{type, object.manifest.name}] = &object;
    if (!FollowsPods(object.manifest)) continue;
    followers_[type].push_back(&object);
    follower_queues_.try_emplace(type, server, 5,
                                 [this, type](const std::string& ns) { return Refresh(type, ns); });
  }
  server.OnChange([this](const fake::ObjectChanged& change) { OnChange(change); });
}

void SimulatedControllers::OnChange(const fake::ObjectChanged& change) {
  const bool gone = change.kind == fake::ObjectChanged::Kind::kRemoved;
  if (!gone && !change.terminating) return;
  const std::string ns(change.ns);
  const std::string name(change.name);
  if (change.resource == "pods" && population_.pod_stops.contains(name)) OnPod(ns, name, gone);
  if (gone) return;
  const auto held = held_.find({std::string(change.resource), name});
  const Duration delay = held == held_.end() ? Duration::zero() : finalizer_delay_;
  if (change.resource == kClaimsType) {
    operations_.After(delay, [this, ns, name] {
      progress_[ns].deleted_claims.insert(name);
      claim_protection_.Add(ns);
    });
  } else if (held != held_.end()) {
    operations_.After(delay, [this, path = held->second->PathIn(ns)] {
      operations_.SendUntilAdmitted(WithoutFinalizers(path), [](const Reply&) {});
    });
  }
}

void SimulatedControllers::OnPod(const std::string& ns, const std::string& name, bool gone) {
  Progress& progress = progress_[ns];
  if (!gone && !progress.stopping_pods.insert(name).second) return;
  for (auto& [type, queue] : follower_queues_) queue.Add(ns);
  if (gone) {
    progress.stopping_pods.erase(name);
    if (++progress.stopped_pods == population_.pod_stops.size()) claim_protection_.Add(ns);
    return;
  }
  const std::string path = fmt::format("/api/v1/namespaces/{}/pods/{}", ns, name);
  operations_.After(population_.pod_stops.at(name), [this, path] {
    const Request stopped = JsonRequest(Method::kPatch, path + "/status",
                                        {{"status", boost::json::object{{"phase", "Succeeded"}}}});
    operations_.SendUntilAdmitted(stopped, [this, path](const Reply&) {
      operations_.SendUntilAdmitted(JsonRequest(Method::kDelete, path + "?gracePeriodSeconds=0"),
                                    [](const Reply&) {});
    });
  });
}

// It makes sure by a list that no pod is left, and then updates each claim.
std::vector<Request> SimulatedControllers::ReleaseClaims(const std::string& ns) {
  Progress& progress = progress_[ns];
  if (progress.deleted_claims.empty() || progress.stopped_pods < population_.pod_stops.size())
    return {};
  const std::string path = "/api/v1/namespaces/" + ns;
  std::vector<Request> requests = {JsonRequest(Method::kGet, path + "/pods")};
  for (const std::string& claim : std::exchange(progress.deleted_claims, {}))
    requests.push_back(WithoutFinalizers(fmt::format("{}/{}/{}", path, kClaimsType, claim)));
  return requests;
}

// Only their load matters, so each is a write that changes something.
std::vector<Request> SimulatedControllers::Refresh(const std::string& type, const std::string& ns) {
  std::vector<Request> requests;
  for (const ShapeObject* object : followers_.at(type)) {
    if (server_.Get(type, ns, object->manifest.name))
      requests.push_back(JsonRequest(Method::kPatch, object->PathIn(ns), {{"seen", ++writes_}}));
  }
  return requests;
}

}  // namespace nsctl::bench
