#include "harness/probe.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <stdexcept>

#include "common/fields.h"
#include "common/statistics.h"
#include "fmt/format.h"
#include "harness/cluster_model.h"

namespace nsctl::bench {
namespace {

double ToMicroseconds(double seconds) { return std::round(seconds * 1e6) / 1e6; }

// Returns the seconds that they took.
double TimeRequests(Client& client, int count, int parallel,
                    const std::function<Request(std::size_t)>& make) {
  const TimePoint start = client.Now();
  client.SendAll(
      count, make,
      [](std::size_t, const Reply& reply) {
        if (!reply.ok()) throw std::runtime_error(ErrorText(reply));
      },
      parallel);
  return Seconds(client.Now() - start);
}

}  // namespace

std::optional<std::int64_t> CountNodes(Client& client) {
  Request request = JsonRequest(Method::kGet, "/api/v1/nodes?limit=1");
  request.accept = kMetadataListAccept;
  const Reply reply = client.Send(request);
  if (!reply.ok()) return std::nullopt;
  const boost::json::value list = reply.Json();
  return std::ssize(ItemsAt(list, "/items")) + CountAt(list, "/metadata/remainingItemCount", 0);
}

ClusterFigures ProbeCluster(Client& client, const std::string& ns, int objects) {
  constexpr int kRounds = 5;
  constexpr int kLoneSamples = 5;
  // Enough to keep a few processors busy while etcd takes its time.
  constexpr int kParallel = 64;
  const std::string collection = fmt::format("/api/v1/namespaces/{}/configmaps", ns);
  const auto create = [&](std::size_t i) {
    const boost::json::object metadata = {{"name", fmt::format("probe-{}", i)}};
    return JsonRequest(Method::kPost, collection,
                       {{"apiVersion", "v1"}, {"kind", "ConfigMap"}, {"metadata", metadata}});
  };
  const auto remove = [&](std::size_t i) {
    return JsonRequest(Method::kDelete, fmt::format("{}/probe-{}", collection, i));
  };
  const auto version = [](std::size_t) { return JsonRequest(Method::kGet, "/version"); };

  std::vector<double> round_trips;
  std::vector<double> lone_deletes;
  std::vector<double> rates;
  for (int round = 0; round < kRounds; ++round) {
    TimeRequests(client, objects + kLoneSamples, kParallel, create);
    for (int i = 0; i < kLoneSamples; ++i) {
      round_trips.push_back(TimeRequests(client, 1, 1, version));
      lone_deletes.push_back(
          TimeRequests(client, 1, 1, [&](std::size_t) { return remove(objects + i); }));
    }
    rates.push_back(std::ceil(objects / TimeRequests(client, objects, kParallel, remove)));
  }

  const double round_trip = Summarize(round_trips).median;
  const Summary rate = Summarize(rates);
  ClusterFigures figures = {
      {kRoundTripSeconds, ToMicroseconds(round_trip)},
      {kDeleteSeconds, ToMicroseconds(std::max(Summarize(lone_deletes).median - round_trip, 0.0))},
      {kDeletesPerSecond, rate.median},
      {kDeletesPerSecondMin, rate.min},
      {kDeletesPerSecondMax, rate.max},
      {kNamespacedTypes, CountNamespacedTypes(client)}};
  if (const std::optional<std::int64_t> nodes = CountNodes(client))
    figures[kNodes] = static_cast<double>(*nodes);
  return figures;
}

LingerProbe::LingerProbe(Client& client, const Shape& shape, const std::string& ns)
    : client_(client) {
  constexpr std::size_t kMostCustomTypes = 16;
  Follow(fmt::format("/api/v1/namespaces/{}/pods", ns), kPodStopSeconds);
  std::set<std::string> followed;
  for (const auto& [wave, objects] : shape.waves) {
    for (const ShapeObject& object : objects) {
      if (!object.manifest.IsBuiltIn() && followed.size() < kMostCustomTypes &&
          followed.insert(object.Type()).second) {
        Follow(object.CollectionIn(ns), kFinalizerSeconds);
      }
    }
  }
}

void LingerProbe::Follow(const std::string& collection, const char* figure) {
  Request list = JsonRequest(Method::kGet, collection);
  list.accept = kMetadataWatchAccept;
  const auto on_event = [this, figure](const boost::json::value& object, bool gone) {
    const std::string uid = StringAt(object, "/metadata/uid");
    // A pod that has no node is marked too, for a moment.
    const bool is_held = CountAt(object, "/metadata/deletionGracePeriodSeconds", 0) > 0 ||
                         !ItemsAt(object, "/metadata/finalizers").empty();
    if (!gone && is_held && !StringAt(object, "/metadata/deletionTimestamp").empty())
      deleted_at_.emplace(uid, client_.Now());
    const auto found = deleted_at_.find(uid);
    if (!gone || found == deleted_at_.end()) return;
    double& slowest = figures_[figure];
    slowest = std::max(slowest, ToMicroseconds(Seconds(client_.Now() - found->second)));
  };
  watches_.emplace_back(client_.operations().connection(), list, Watch::OnFault::kStartOver,
                        on_event);
}

}  // namespace nsctl::bench
