#include "race/stand_in_node.h"

#include <boost/json/parse.hpp>
#include <stdexcept>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "common/fields.h"
#include "fmt/format.h"

namespace nsctl::bench {
namespace {

constexpr Duration kLeaseRenewal = std::chrono::seconds(10);

// A kubelet multiplexes one connection, so a crowd of TLS handshakes would be a false load.
ClusterConfig WithFewConnections(ClusterConfig cluster) {
  cluster.max_connections = 16;
  return cluster;
}

Request PodStatusPatch(const std::string& pod_path, const char* phase, const char* ready) {
  // The address is reserved for documentation.
  return JsonRequest(Method::kPatch, pod_path + "/status",
                     boost::json::parse(fmt::format(
                         R"({{"status": {{"phase": "{}", "podIP": "192.0.2.1",
                                   "conditions": [{{"type": "Ready", "status": "{}"}}]}}}})",
                         phase, ready)));
}

}  // namespace

test::Object NodeObject() {
  return test::MakeObject("v1", "Node", "nodes", "", "stand-in")
      .With("/status/conditions", boost::json::parse(R"([{"type": "Ready", "status": "True"}])"));
}

test::Object NodeLease() {
  return test::MakeObject("coordination.k8s.io/v1", "Lease", "leases", "kube-node-lease",
                          NodeObject().name());
}

StandInNode::StandInNode(const ClusterConfig& cluster, bool records_events, Duration pod_shutdown)
    : records_events_(records_events),
      pod_shutdown_(pod_shutdown),
      client_(WithFewConnections(cluster)),
      operations_(client_.loop().connection()),
      watch_(operations_.connection(), JsonRequest(Method::kGet, "/api/v1/pods"),
             Watch::OnFault::kStartOver,
             [this](const boost::json::value& pod, bool gone) {
               if (!gone) OnPod(pod);
             }),
      thread_(client_.loop()) {
  operations_.connection().clock->Post([this] { RenewLease(); });
}

void StandInNode::RenewLease() {
  const std::string now =
      absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone());
  Write(JsonRequest(Method::kPatch, NodeLease().path(),
                    boost::json::object{{"spec", boost::json::object{{"renewTime", now}}}}));
  operations_.After(kLeaseRenewal, [this] { RenewLease(); });
}

void StandInNode::OnPod(const boost::json::value& pod) {
  const auto field = [&](const char* pointer) { return StringAt(pod, pointer); };
  const std::string ns = field("/metadata/namespace");
  const std::string name = field("/metadata/name");
  const std::string uid = field("/metadata/uid");
  const std::string path = test::Pod(ns, name).path();
  const auto begin = [&](Duty duty) { return begun_.emplace(uid, duty).second; };

  if (field("/spec/nodeName").empty()) {
    if (field("/spec/schedulerName") != "default-scheduler" || !begin(Duty::kBind)) return;
    const test::Object binding = test::MakeObject("v1", "Binding", "bindings", ns, name)
                                     .With("/target/name", NodeObject().name());
    Write(JsonRequest(Method::kPost, path + "/binding", binding.body));
  } else if (!field("/metadata/deletionTimestamp").empty()) {
    const std::chrono::seconds grace(CountAt(pod, "/metadata/deletionGracePeriodSeconds", 0));
    // A later delete may shorten it.
    if (grace.count() == 0 ||
        !begun_.emplace(fmt::format("{} {}", uid, grace.count()), Duty::kStop).second)
      return;
    const Request removal = JsonRequest(
        Method::kDelete, path,
        {{"gracePeriodSeconds", 0}, {"preconditions", boost::json::object{{"uid", uid}}}});
    operations_.After(std::min<Duration>(pod_shutdown_, grace), [this, path, removal] {
      Write(PodStatusPatch(path, "Succeeded", "False"), [this, removal] { Write(removal); });
    });
  } else if (field("/status/phase") == "Pending" && begin(Duty::kStart)) {
    Write(PodStatusPatch(path, "Running", "True"));
    if (records_events_) RecordEvents(pod);
  }
}

void StandInNode::RecordEvents(const boost::json::value& pod) {
  std::vector<const char*> reasons = {"Scheduled"};
  for (const char* containers : {"/spec/initContainers", "/spec/containers"}) {
    for (std::size_t i = 0; i < ItemsAt(pod, containers).size(); ++i)
      reasons.insert(reasons.end(), {"Pulled", "Created", "Started"});
  }
  const std::string ns = StringAt(pod, "/metadata/namespace");
  const std::string name = StringAt(pod, "/metadata/name");
  for (std::size_t i = 0; i < reasons.size(); ++i) {
    const test::Object event =
        test::MakeObject("v1", "Event", "events", ns, fmt::format("{}.{}", name, i))
            .With("/reason", reasons[i])
            .With("/involvedObject", {{"kind", "Pod"}, {"namespace", ns}, {"name", name}});
    // As for a kubelet, one that is refused is lost.
    operations_.Send(JsonRequest(Method::kPost, event.collection, event.body), [](const Reply&) {});
  }
}

void StandInNode::Write(Request request, const std::function<void()>& then) {
  auto on_reply = [target = request.target, then](const Reply& reply) {
    if (reply.ok()) return then();
    // The pod has gone, or is going.
    if (reply.status == 404 || reply.status == 409) return;
    throw std::runtime_error(fmt::format("the stand-in node: {}: {}", target, ErrorText(reply)));
  };
  operations_.Send(std::move(request), std::move(on_reply));
}

}  // namespace nsctl::bench
