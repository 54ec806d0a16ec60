#include "race/workloads.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "absl/strings/str_split.h"
#include "common/statistics.h"
#include "fmt/format.h"
#include "race/application.h"

namespace nsctl::bench {

std::vector<Workload> Workloads(double scale) {
  const auto scaled = [scale](int count) { return static_cast<int>(std::ceil(count * scale)); };
  return {
      {.name = "burst",
       .description = "500 e2e namespaces at once",
       .default_contenders = {"fenced", "beside", "nsctl", "stock", "fenced-early", "early",
                              "tuned", "floor", "floor-early"},
       .namespaces = scaled(500),
       .unrelated_reader = true},
      {.name = "disposable",
       .description = "the burst, labelled disposable",
       .default_contenders = {"fenced"},
       .namespaces = scaled(500),
       .disposable = true,
       .unrelated_reader = true},
      {.name = "crds",
       .description = "100 e2e namespaces at once, with 200 unused CRDs",
       .default_contenders = {"nsctl", "tuned"},
       .namespaces = scaled(100),
       .unused_crds = scaled(200)},
      {.name = "no-crds",
       .description = "the same without the CRDs",
       .default_contenders = {"nsctl", "early"},
       .namespaces = scaled(100)},
      {.name = "steady",
       .description = "10 e2e namespaces a second for 40 s",
       .default_contenders = {"nsctl", "stock"},
       .namespaces = scaled(400),
       .deletions_per_second = 10},
      {.name = "single",
       .description = "one e2e namespace",
       .default_contenders = {"fenced", "beside", "nsctl", "stock"}},
      {.name = "huge",
       .description = "one namespace of 20,000 secrets of 4 KiB",
       .default_contenders = {"nsctl", "stock"},
       .content = Content::kSecrets,
       .objects = scaled(20000)},
      {.name = "huge-disk",
       .description = "the same with etcd on disk",
       .default_contenders = {"nsctl", "stock"},
       .content = Content::kSecrets,
       .objects = scaled(20000),
       .etcd_on_disk = true},
      {.name = "crowded",
       .description = "3 e2e namespaces among 30,000 other objects",
       .default_contenders = {"nsctl", "stock"},
       .namespaces = 3,
       .other_objects = scaled(30000)},
      {.name = "stuck",
       .description = "50 e2e namespaces that a finalizer holds for 16 minutes; only if named",
       .default_contenders = {"nsctl"},
       .only_by_name = true,
       .namespaces = scaled(50),
       .stuck_for = FromSeconds(16 * 60 * scale),
       .count_waiting_from = FromSeconds(4 * 60 * scale)},
      {.name = "stuck-briefly",
       .description = "the same for 20 s",
       .default_contenders = {"nsctl", "stock"},
       .namespaces = scaled(50),
       // Not scaled, since it must outlast the hold.
       .stuck_for = std::chrono::seconds(20)},
      {.name = "stuck-burst",
       .description = "the burst, beside 500 stuck namespaces",
       .default_contenders = {"nsctl"},
       .namespaces = scaled(500),
       .stuck_neighbours = scaled(500),
       .unrelated_reader = true},
      {.name = "test-cluster",
       .description = "a node-bound pod and its claim, with --test-cluster",
       .default_contenders = {"nsctl"},
       .content = Content::kBoundPodAndClaim,
       .test_cluster = true},
      {.name = "far",
       .description = "200 e2e namespaces at once, 100 ms away",
       .default_contenders = {"nsctl"},
       .namespaces = scaled(200),
       .round_trip = std::chrono::milliseconds(100)},
      {.name = "near",
       .description = "the same on loopback",
       .default_contenders = {"nsctl"},
       .namespaces = scaled(200)},
      {.name = "far-crds",
       .description = "an e2e namespace a second for 50 s, among 500 CRDs, 150 ms away, with "
                      "--guard-reused-names=false",
       .default_contenders = {"nsctl"},
       .namespaces = scaled(50),
       .deletions_per_second = 1,
       .unused_crds = scaled(500),
       .round_trip = std::chrono::milliseconds(150),
       .declared_alone = true},
      {.name = "live",
       .description = "100 running applications at once, under the whole manager",
       .default_contenders = {"fenced", "beside", "nsctl", "stock", "fenced-early", "early"},
       .namespaces = scaled(100),
       .content = Content::kApplication},
      {.name = "live-single",
       .description = "one of them",
       .default_contenders = {"fenced", "nsctl", "stock", "fenced-early", "early"},
       .content = Content::kApplication},
      {.name = "throwaway",
       .description = "100 disposable applications with no claim, whose pods ignore SIGTERM",
       .default_contenders = {"fenced", "stock"},
       .namespaces = scaled(100),
       .content = Content::kApplication,
       .disposable = true,
       .has_claim = false,
       .pod_shutdown = std::chrono::seconds(30)},
      {.name = "throwaway-one",
       .description = "one of them",
       .default_contenders = {"fenced", "stock"},
       .content = Content::kApplication,
       .disposable = true,
       .has_claim = false,
       .pod_shutdown = std::chrono::seconds(30)},
      {.name = "large",
       .description = "3,000 e2e namespaces at once",
       .default_contenders = {"nsctl"},
       .namespaces = scaled(3000),
       // As in the burst, whose apiserver CPU this is compared with.
       .unrelated_reader = true},
      {.name = "thousand",
       .description = "1,000 e2e namespaces at once; only if named",
       .default_contenders = {"fenced"},
       .only_by_name = true,
       .namespaces = scaled(1000)},
      {.name = "ten-thousand",
       .description = "10,000 e2e namespaces at once; only if named",
       .default_contenders = {"fenced"},
       .only_by_name = true,
       .namespaces = scaled(10000)},
      {.name = "events",
       .description = "10 namespaces of 2,000 Events each",
       .default_contenders = {"fenced", "beside", "nsctl", "stock", "remedy"},
       .namespaces = 10,
       .content = Content::kEvents,
       .objects = scaled(2000),
       .unrelated_reader = true},
      {.name = "one-app",
       .description = "one namespace of 400 each of Events, config maps and unscheduled pods",
       .default_contenders = {"fenced", "beside", "nsctl", "stock"},
       .content = Content::kOneApp,
       .objects = scaled(400)},
  };
}

std::vector<std::string> Workload::Targets() const {
  return test::NumberedNames("target", namespaces);
}

std::vector<std::string> Workload::StuckNeighbours() const {
  return test::NumberedNames("stuck", stuck_neighbours);
}

std::vector<test::Object> Workload::ContentOf(const std::string& ns) const {
  std::vector<test::Object> all;
  switch (content) {
    case Content::kE2e:
      all = test::E2eContent(ns);
      break;
    case Content::kSecrets:
      for (const std::string& secret : test::NumberedNames("secret", objects))
        all.push_back(test::Secret(ns, secret, 4096));
      break;
    case Content::kOneApp:
      for (const std::string& part : test::NumberedNames("part", objects))
        all.insert(all.end(), {test::ConfigMap(ns, part), test::Pod(ns, part)});
      [[fallthrough]];
    case Content::kEvents:
      for (const std::string& event : test::NumberedNames("event", objects)) {
        all.push_back(
            test::MakeObject("v1", "Event", "events", ns, event)
                .With("/involvedObject", {{"kind", "Pod"}, {"namespace", ns}, {"name", event}})
                .With("/reason", "BackOff")
                .With("/message", "Back-off restarting failed container"));
      }
      break;
    case Content::kBoundPodAndClaim:
      all = {test::Pod(ns, "database", "node-1"), test::PersistentVolumeClaim(ns, "data")};
      break;
    case Content::kApplication:
      all = Application(ns, has_claim);
      break;
  }
  if (stuck_for > Duration::zero()) all.push_back(HeldObject(ns));
  return all;
}

std::map<std::string, int> Workload::CountByType() const {
  std::map<std::string, int> counts;
  for (const test::Object& object : ContentOf("any")) {
    const std::vector<std::string> path = absl::StrSplit(object.collection, '/');
    if (std::ranges::count(path, "namespaces") > 0)
      ++counts[path[1] == "apis" ? path.back() + "." + path[2] : path.back()];
  }
  return counts;
}

test::Object HeldObject(const std::string& ns) {
  return test::ConfigMap(ns, "held").WithFinalizer("example.com/hold");
}

test::Object UnrelatedObject() { return test::ConfigMap("default", "unrelated"); }

test::Object FirstNamespace() { return test::Namespace("first"); }

std::vector<std::string> BystanderNamespaces() { return test::NumberedNames("bystander", 10); }

Population PopulationOf(const Workload& workload) {
  std::vector<test::Object> namespaces = {FirstNamespace()};
  std::vector<test::Object> objects = {
      UnrelatedObject(), test::ClusterRoleBinding("reader", "cluster-admin", "User", "visitor")};
  for (const std::string& ns : workload.Targets()) {
    namespaces.push_back(workload.disposable
                             ? test::Namespace(ns).WithLabel("nsctl/disposable", "true")
                             : test::Namespace(ns));
    std::ranges::move(workload.ContentOf(ns), std::back_inserter(objects));
  }
  for (const std::string& ns : workload.StuckNeighbours()) {
    namespaces.push_back(test::Namespace(ns));
    objects.push_back(HeldObject(ns));
  }
  const std::vector<std::string> bystanders = BystanderNamespaces();
  for (const std::string& ns : bystanders) namespaces.push_back(test::Namespace(ns));
  for (int i = 0; i < workload.other_objects; ++i) {
    const std::string& ns = bystanders[i / 3 % bystanders.size()];
    const std::string name = fmt::format("other-{}", i);
    objects.push_back(i % 3 == 0   ? test::Pod(ns, name)
                      : i % 3 == 1 ? test::Secret(ns, name, 1024)
                                   : test::ConfigMap(ns, name, 1024));
  }
  if (workload.test_cluster) {
    // The stock role may not remove finalizers from content.
    objects.push_back(test::ClusterRoleBinding("test-cluster", "cluster-admin", "Group",
                                               "system:serviceaccounts:kube-system"));
  }
  if (workload.live()) objects.insert(objects.end(), {NodeObject(), NodeLease()});

  std::vector<test::Object> crds;
  crds.reserve(workload.unused_crds);
  for (int i = 0; i < workload.unused_crds; ++i) {
    crds.push_back(test::Crd(fmt::format("group{}.example.com", i / 10), fmt::format("Kind{}", i)));
  }
  return {std::move(namespaces), std::move(objects), std::move(crds)};
}

}  // namespace nsctl::bench
