#include "race/race.h"

#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <stdexcept>
#include <thread>

#include "arena/arena.h"
#include "common/statistics.h"
#include "fmt/format.h"
#include "nsctl/config.h"
#include "race/application.h"
#include "race/unrelated_reader.h"
#include "support/control_plane.h"
#include "support/leaks.h"

namespace nsctl::bench {
namespace {

using Figures = std::map<std::string, double>;

void AwaitAllGone(Arena& arena) {
  if (!arena.AwaitGone(std::chrono::minutes(5)))
    throw std::runtime_error(
        fmt::format("{} namespaces never went", arena.deletions().size() - arena.gone()));
}

// What a controller does only once, such as finding out whether it is alone, falls in this time.
double TimeFirstNamespace(Client& client) {
  Arena arena(client);
  arena.Delete({FirstNamespace().name()});
  AwaitAllGone(arena);
  return arena.Measure().figures.at("seconds");
}

// Waits, within reason, for the apiserver to finish what starting up has left it to do.
void AwaitQuietServer(test::ControlPlane& plane, Client& client) {
  constexpr Duration kWindow = std::chrono::milliseconds(300);
  const TimePoint deadline = client.Now() + std::chrono::seconds(20);
  Duration busy = kWindow;
  while (busy > kWindow / 10 && client.Now() < deadline) {
    const Duration before = plane.apiserver().CpuTime();
    client.Pause(kWindow);
    busy = plane.apiserver().CpuTime() - before;
  }
}

void StrandNeighbours(test::AdminClient& admin, const Workload& workload) {
  if (workload.stuck_neighbours == 0) return;
  admin.DeleteNamespaces(workload.StuckNeighbours());
  for (const std::string& ns : workload.StuckNeighbours()) {
    if (!test::WaitFor([&] {
          return test::StringAt(admin.Condition(ns, "NamespaceFinalizersRemaining"), "/status") ==
                 "True";
        })) {
      throw std::runtime_error(ns + " was never reported as held by a finalizer");
    }
  }
}

Figures CpuSeconds(test::ControlPlane& plane, const Entrant& entrant) {
  Figures figures = {{"apiserver_cpu_seconds", Seconds(plane.apiserver().CpuTime())},
                     {"etcd_cpu_seconds", Seconds(plane.etcd().CpuTime())}};
  if (plane.etcd_relay() != nullptr)
    figures["relay_cpu_seconds"] = Seconds(plane.etcd_relay()->CpuTime());
  if (entrant.process() != nullptr)
    figures["controller_cpu_seconds"] = Seconds(entrant.process()->CpuTime());
  if (entrant.neighbour() != nullptr)
    figures["stock_cpu_seconds"] = Seconds(entrant.neighbour()->CpuTime());
  return figures;
}

// Waits, counting requests if asked, then lets the namespaces go. Returns when it did.
TimePoint HoldThenRelease(test::ControlPlane& plane, const Workload& workload, Client& client,
                          TimePoint start, Figures& figures) {
  if (workload.count_waiting_from > Duration::zero()) {
    client.Pause(start + workload.count_waiting_from - client.Now());
    const std::int64_t before = plane.ControllerRequests();
    client.Pause(start + workload.stuck_for - client.Now());
    figures["waiting_requests_per_minute"] =
        static_cast<double>(plane.ControllerRequests() - before) * 60 /
        Seconds(workload.stuck_for - workload.count_waiting_from);
  }
  client.Pause(start + workload.stuck_for - client.Now());
  if (std::ssize(plane.admin().RemainingNamespaces(workload.Targets())) < workload.namespaces)
    throw std::runtime_error("a namespace went despite a finalizer");

  const boost::json::object no_finalizers{
      {"metadata", boost::json::object{{"finalizers", nullptr}}}};
  std::vector<Request> patches;
  for (const std::string& ns : workload.Targets()) {
    patches.push_back(test::JsonRequest(Method::kPatch, HeldObject(ns).path(), no_finalizers));
  }
  const TimePoint released = client.Now();
  plane.admin().MustSendAll(std::move(patches));
  return released;
}

Result::Run TimeDeletion(test::ControlPlane& plane, const Workload& workload,
                         const ContenderKind& kind, const Entrant& entrant, Client& client) {
  Arena arena(client);
  const std::int64_t requests_before = plane.ControllerRequests();
  AwaitQuietServer(plane, client);

  Figures figures;
  const Figures cpu_before = CpuSeconds(plane, entrant);
  const TimePoint start = client.Now();
  arena.Delete(workload.Targets(), workload.deletions_per_second);
  // It reads only while the contender works, since idle time would flatter the percentile.
  std::optional<UnrelatedReader> reader;
  if (workload.unrelated_reader) {
    reader.emplace(plane.Config(test::Account::kVisitor), kind.clears_early || workload.disposable
                                                              ? start
                                                              : start + ControllerConfig().hold);
  }
  std::optional<TimePoint> released;
  if (workload.stuck_for > Duration::zero())
    released = HoldThenRelease(plane, workload, client, start, figures);
  AwaitAllGone(arena);

  if (released) figures["release_seconds"] = Seconds(client.Now() - *released);
  for (const auto& [name, seconds] : CpuSeconds(plane, entrant))
    figures[name] = seconds - cpu_before.at(name);
  if (reader) figures["unrelated_get_p99_ms"] = Summarize(reader->Stop()).p99;
  if (entrant.process() != nullptr)
    figures["controller_rss_mib"] =
        static_cast<double>(entrant.process()->PeakRssBytes()) / (1 << 20);
  // The count cannot tell the whole manager's other controllers from the contender.
  Result::Run run = workload.live() ? arena.Measure()
                                    : arena.Measure(plane.ControllerRequests() - requests_before);
  run.figures.merge(figures);
  return run;
}

Result::Run RunContender(test::ControlPlane& plane, const Workload& workload,
                         const Contender& contender) {
  std::optional<StandInNode> node;
  if (workload.live())
    node.emplace(plane.Config(test::Account::kAdmin), /*records_events=*/false,
                 workload.pod_shutdown);
  Entrant entrant(plane, workload, contender);
  Client client(plane.admin().loop(), [&] {
    if (node) node->Check();
    entrant.Check();
  });
  Figures figures;
  if (entrant.process() != nullptr) figures["first_namespace_seconds"] = TimeFirstNamespace(client);
  if (node) AwaitApplications(plane, *node, workload.Targets(), workload.has_claim);
  StrandNeighbours(plane.admin(), workload);
  Result::Run run = TimeDeletion(plane, workload, contender.kind, entrant, client);
  run.contender = contender.Name();
  run.figures.merge(figures);
  return run;
}

std::string FirstLineAfter(const std::string& text, std::string_view marker) {
  const auto found = text.find(marker);
  if (found == std::string::npos) return "unknown";
  const auto start = found + marker.size();
  return text.substr(start, text.find('\n', start) - start);
}

}  // namespace

Result::Run Race(const Workload& workload, const std::filesystem::path& prepared,
                 const Contender& contender) {
  test::ControlPlane plane({.etcd_on_disk = workload.etcd_on_disk,
                            .relay_to_etcd = workload.etcd_latency > Duration::zero(),
                            .apiserver_flags = {fmt::format("--delete-collection-workers={}",
                                                            contender.kind.collection_workers)},
                            .saved_state = prepared});
  // This also fills every type's cache, as in a cluster that has been up for a while.
  if (test::ObjectsIn(plane.admin(), workload.Targets()).empty()) {
    throw std::runtime_error("the prepared cluster has nothing to delete");
  }
  if (plane.etcd_relay() != nullptr) plane.etcd_relay()->SetReplyDelay(workload.etcd_latency);
  Result::Run run = RunContender(plane, workload, contender);

  std::vector<std::string> namespaces = workload.Targets();
  if (workload.other_objects > 0)
    std::ranges::move(BystanderNamespaces(), std::back_inserter(namespaces));
  const std::vector<std::string> left = test::ObjectsIn(plane.admin(), namespaces);
  const auto others = std::ranges::count_if(
      left, [](const std::string& name) { return name.starts_with("bystander"); });
  if (others != workload.other_objects) {
    throw std::runtime_error(
        fmt::format("{} of {} other objects survived", others, workload.other_objects));
  }
  run.figures["leaked_objects"] = static_cast<double>(std::ssize(left) - others);
  return run;
}

std::string ServerVersions() {
  const auto version = [](const char* tool, std::string_view marker) {
    return FirstLineAfter(test::RunCommand({test::FindTool(tool).value(), "--version"}).out,
                          marker);
  };
  return fmt::format("kube-apiserver {}, etcd {}", version("kube-apiserver", "Kubernetes v"),
                     version("etcd", "etcd Version: "));
}

std::string DescribeMachine() {
  const auto memory_bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return fmt::format("{} cores of {}, {:.0f} GiB; {}", std::thread::hardware_concurrency(),
                     FirstLineAfter(test::ReadFile("/proc/cpuinfo"), "model name\t: "),
                     memory_bytes / (1 << 30), ServerVersions());
}

}  // namespace nsctl::bench
