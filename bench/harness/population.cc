#include "harness/population.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "common/errors.h"
#include "common/fields.h"
#include "fmt/format.h"
#include "nsctl/text.h"

namespace nsctl::bench {
namespace {

constexpr std::int64_t kMostObjects = 2'000'000;
constexpr std::int64_t kMostBytes = std::int64_t{1} << 30;

constexpr std::chrono::seconds kDefaultGrace(30);
constexpr std::chrono::seconds kUsualPodStop(2);
// A controller's recorder merges further Events of one kind.
constexpr std::int64_t kMostLikeEvents = 10;

// From a sleep action, or from a command such as `sh -c "sleep 15"`.
std::chrono::seconds PreStopSleep(const boost::json::value& container) {
  std::int64_t seconds = CountAt(container, "/lifecycle/preStop/sleep/seconds", 0);
  std::string previous;
  for (const boost::json::value& part : ItemsAt(container, "/lifecycle/preStop/exec/command")) {
    const std::vector<std::string> words =
        absl::StrSplit(StringAt(part, ""), absl::ByAnyChar(" ;&\n"), absl::SkipEmpty());
    for (const std::string& word : words) {
      int slept = 0;
      const std::string number = word.ends_with('s') ? word.substr(0, word.size() - 1) : word;
      if (previous.ends_with("sleep") && absl::SimpleAtoi(number, &slept))
        seconds = std::max<std::int64_t>(seconds, slept);
      previous = word;
    }
  }
  return std::chrono::seconds(seconds);
}

class Populator {
 public:
  Populator(const ClusterModel& model, int namespaces) : model_(model), namespaces_(namespaces) {}

  Population From(const Shape& shape) && {
    for (const auto& [wave, objects] : shape.waves) {
      for (const ShapeObject& object : objects) Take(object);
    }
    if (bytes_ * namespaces_ > kMostBytes) {
      throw BadInput(fmt::format("{} namespaces of {} bytes are over the limit of 1 GiB in all",
                                 namespaces_, bytes_));
    }
    AddAccount("default");
    Add("v1", "ConfigMap", "configmaps", "kube-root-ca.crt");
    for (const auto& [wave, objects] : shape.waves) {
      for (const ShapeObject& object : objects) ActOn(object.manifest);
    }
    NoteAssumptions(shape);
    return std::move(population_);
  }

 private:
  struct ReplicaBounds {
    std::int64_t least = 1;
    std::int64_t most = kMostObjects;
  };

  void NoteAssumptions(const Shape& shape) {
    std::vector<std::string>& notes = population_.notes;
    if (!slowest_.empty()) {
      notes.push_back(
          fmt::format("{} has a long grace period, so its pods are taken to stop in {}; --pod-stop "
                      "corrects that",
                      slowest_, text::FormatDuration(longest_guess_)));
    }
    if (!with_unknown_hook_.empty()) {
      notes.push_back(
          fmt::format("not simulated for {}: the time of a preStop hook that is no plain sleep; "
                      "give --pod-stop",
                      DescribeKinds(with_unknown_hook_)));
    }
    const std::map<std::string, int> given = shape.CountByType();
    if (given.contains("daemonsets.apps")) {
      notes.push_back(fmt::format(
          "a DaemonSet is taken to run on {} nodes, whichever it selects; --calibration gives the "
          "cluster's count",
          model_.nodes));
    }
    if ((given.contains("events") || given.contains("events.events.k8s.io")) &&
        population_.made.contains("events")) {
      notes.push_back(fmt::format("the {} Events of starting the pods are added to the shape's own",
                                  population_.made.at("events")));
    }
  }

  void RequireRoomFor(std::int64_t more) const {
    const std::int64_t each = std::ssize(population_.objects) + more;
    if (each <= kMostObjectsEach && each * namespaces_ <= kMostObjects) return;
    throw BadInput(fmt::format(
        "{} namespaces of {} objects or more, with those that controllers make, are over the limit "
        "of {} in each and {} in all",
        namespaces_, each, kMostObjectsEach, kMostObjects));
  }

  void Take(ShapeObject object) {
    RequireRoomFor(1);
    Manifest& manifest = object.manifest;
    bytes_ += std::ssize(boost::json::serialize(manifest.body));
    names_.emplace(object.Type(), manifest.name);
    if (manifest.Is("autoscaling", "HorizontalPodAutoscaler")) {
      const boost::json::value& body = manifest.body;
      autoscaled_[{StringAt(body, "/spec/scaleTargetRef/kind"),
                   StringAt(body, "/spec/scaleTargetRef/name")}] = {
          .least = CountAt(body, "/spec/minReplicas", 1),
          .most = CountAt(body, "/spec/maxReplicas", kMostObjects)};
    }
    if (!object.finalizers.empty()) {
      manifest.body.at("metadata").as_object()["finalizers"] =
          boost::json::array(object.finalizers.begin(), object.finalizers.end());
    }
    if (boost::json::value* spec = FieldAt(manifest.body, "/spec");
        manifest.Is("", "Pod") && spec != nullptr && IsScheduled(*spec)) {
      spec->as_object()["nodeName"] = "node";
    }
    population_.objects.push_back(std::move(object));
  }

  // The fake's costs ignore an object's size, so what a controller makes needs few fields.
  bool Add(const std::string& api_version, const std::string& kind, const std::string& plural,
           const std::string& name, boost::json::object body = {}) {
    body["apiVersion"] = api_version;
    body["kind"] = kind;
    body["metadata"] = boost::json::object{{"name", name}};
    ShapeObject object{.manifest = {.place = "the cluster",
                                    .api_version = api_version,
                                    .kind = kind,
                                    .name = name},
                       .plural = plural};
    object.manifest.body = std::move(body);
    if (!names_.emplace(object.Type(), name).second) return false;
    RequireRoomFor(1);
    ++population_.made[object.Type()];
    population_.objects.push_back(std::move(object));
    return true;
  }

  std::string NewName() { return fmt::format("made-{}", ++named_); }

  void AddEvents(std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) Add("v1", "Event", "events", NewName());
  }

  void AddAccount(const std::string& name) {
    if (!name.empty() && Add("v1", "ServiceAccount", "serviceaccounts", name))
      population_.accounts.push_back(population_.objects.back());
  }

  static bool IsScheduled(const boost::json::value& spec) {
    return spec.is_object() && StringAt(spec, "/schedulerName") != kAbsentScheduler &&
           ItemsAt(spec, "/schedulingGates").empty();
  }

  static std::chrono::seconds GraceOf(const boost::json::value& spec) {
    return std::chrono::seconds(
        CountAt(spec, "/terminationGracePeriodSeconds", kDefaultGrace.count()));
  }

  Duration StopTime(const Manifest& owner, const boost::json::value& spec) {
    const std::chrono::seconds grace = GraceOf(spec);
    // Whoever lengthens a grace period expects the pod to need longer.
    const Duration guess = std::max(kUsualPodStop, grace / (kDefaultGrace / kUsualPodStop));
    if (!model_.pod_stop && guess > longest_guess_) {
      longest_guess_ = guess;
      slowest_ = owner.Describe();
    }
    Duration stop = model_.pod_stop.value_or(guess);
    bool has_unknown_hook = false;
    // A sidecar is an init container.
    for (const char* containers : {"/containers", "/initContainers"}) {
      for (const boost::json::value& container : ItemsAt(spec, containers)) {
        const std::chrono::seconds sleep = PreStopSleep(container);
        stop = std::max<Duration>(stop, sleep);
        if (sleep.count() == 0 && FieldAt(container, "/lifecycle/preStop") != nullptr)
          has_unknown_hook = true;
      }
    }
    if (has_unknown_hook && !model_.pod_stop) ++with_unknown_hook_[owner.kind];
    return std::min<Duration>(stop, grace);
  }

  // One from the scheduler, and three from the kubelet for each container.
  void AddPodEvents(const boost::json::value& spec) {
    AddEvents(1 + 3 * (std::ssize(ItemsAt(spec, "/containers")) +
                       std::ssize(ItemsAt(spec, "/initContainers"))));
  }

  // Claims have the names that their controllers give them, since a dump may hold them already.
  void AddClaim(const std::string& name) {
    Add("v1", "PersistentVolumeClaim", "persistentvolumeclaims", name);
    AddEvents(2);
  }

  void AddEphemeralClaims(const std::string& pod, const boost::json::value& spec) {
    for (const boost::json::value& volume : ItemsAt(spec, "/volumes")) {
      if (FieldAt(volume, "/ephemeral") != nullptr)
        AddClaim(fmt::format("{}-{}", pod, StringAt(volume, "/name")));
    }
  }

  void RunBarePod(const Manifest& pod, const boost::json::value& spec) {
    AddEphemeralClaims(pod.name, spec);
    if (!IsScheduled(spec)) return;
    population_.pod_stops[pod.name] = StopTime(pod, spec);
    ++population_.lasting_pods;
    AddPodEvents(spec);
  }

  std::int64_t ReplicasOf(const Manifest& workload) const {
    if (workload.kind == "DaemonSet") return model_.nodes;
    if (workload.kind == "Job") {
      if (IsTrueAt(workload.body, "/spec/suspend")) return 0;
      return CountAt(workload.body, "/spec/completions",
                     CountAt(workload.body, "/spec/parallelism", 1));
    }
    const std::int64_t replicas = CountAt(workload.body, "/spec/replicas", 1);
    const auto scaled = autoscaled_.find({workload.kind, workload.name});
    if (scaled == autoscaled_.end() || replicas == 0) return replicas;
    return std::max(scaled->second.least, std::min(replicas, scaled->second.most));
  }

  void RunWorkload(const Manifest& workload, const boost::json::value& spec) {
    const std::int64_t replicas = ReplicasOf(workload);
    RequireRoomFor(replicas);
    if (workload.kind == "Deployment") {
      Add("apps/v1", "ReplicaSet", "replicasets", NewName());
      AddEvents(std::min<std::int64_t>(replicas, 1));
    } else if (workload.kind == "StatefulSet" || workload.kind == "DaemonSet") {
      Add("apps/v1", "ControllerRevision", "controllerrevisions", NewName());
    }
    AddEvents(std::min(replicas, kMostLikeEvents));
    // A Job's pods have finished, and so go at once.
    const bool runs = workload.kind != "Job" && IsScheduled(spec);
    if (runs && workload.kind != "DaemonSet") population_.lasting_pods += replicas;
    boost::json::object stored = {{"terminationGracePeriodSeconds", GraceOf(spec).count()}};
    if (runs) stored["nodeName"] = "node";
    const Duration stop = runs && replicas > 0 ? StopTime(workload, spec) : Duration::zero();
    for (std::int64_t i = 0; i < replicas; ++i) {
      const std::string name = NewName();
      Add("v1", "Pod", "pods", name, {{"spec", stored}});
      if (runs) population_.pod_stops[name] = stop;
      if (IsScheduled(spec)) AddPodEvents(spec);
      AddEphemeralClaims(name, spec);
      const std::int64_t ordinal = CountAt(workload.body, "/spec/ordinals/start", 0) + i;
      for (const boost::json::value& claim : ItemsAt(workload.body, "/spec/volumeClaimTemplates"))
        AddClaim(
            fmt::format("{}-{}-{}", StringAt(claim, "/metadata/name"), workload.name, ordinal));
    }
  }

  void ActOn(const Manifest& manifest) {
    if (manifest.GetsEndpoints()) {
      Add("v1", "Endpoints", "endpoints", manifest.name);
      Add("discovery.k8s.io/v1", "EndpointSlice", "endpointslices", NewName());
    }
    const boost::json::value* spec = FieldAt(manifest.body, manifest.PodSpecPointer());
    if (manifest.PodSpecPointer().empty() || spec == nullptr) return;
    AddAccount(StringAt(*spec, "/serviceAccountName"));
    AddAccount(StringAt(*spec, "/serviceAccount"));
    if (manifest.IsWorkload()) RunWorkload(manifest, *spec);
    if (manifest.kind == "Pod") RunBarePod(manifest, *spec);
  }

  const ClusterModel& model_;
  int namespaces_;
  Population population_;
  // By type and name.
  std::set<std::pair<std::string, std::string>> names_;
  // By the kind and name of the autoscaler's target.
  std::map<std::pair<std::string, std::string>, ReplicaBounds> autoscaled_;
  KindCounts with_unknown_hook_;
  std::int64_t bytes_ = 0;
  std::int64_t named_ = 0;
  Duration longest_guess_ = kUsualPodStop;
  std::string slowest_;
};

}  // namespace

Population Populate(const Shape& shape, const ClusterModel& model, int namespaces) {
  return Populator(model, namespaces).From(shape);
}

}  // namespace nsctl::bench
