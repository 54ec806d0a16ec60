#include "race/race.h"

#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <stdexcept>
#include <thread>

#include "common/statistics.h"
#include "common/stopwatch.h"
#include "fmt/format.h"
#include "fmt/ranges.h"
#include "nsctl/config.h"
#include "race/application.h"
#include "race/unrelated_reader.h"
#include "support/control_plane.h"
#include "support/leaks.h"

namespace nsctl::bench {
namespace {

TimePoint SteadyNow() { return std::chrono::steady_clock::now(); }

// What a controller does only once, such as finding out whether it is alone, falls in this time.
double TimeFirstNamespace(test::AdminClient& admin, const std::function<bool()>& alive) {
  Stopwatch stopwatch(admin.loop(), [](const boost::json::value&) {});
  stopwatch.Delete({FirstNamespace().name()}, 0);
  stopwatch.AwaitAllGone(alive);
  return stopwatch.lifetimes().front();
}

// Waits, within reason, for the apiserver to finish what starting up has left it to do.
void AwaitQuietServer(test::ControlPlane& plane) {
  constexpr Duration kWindow = std::chrono::milliseconds(300);
  const TimePoint deadline = SteadyNow() + std::chrono::seconds(20);
  Duration busy = kWindow;
  while (busy > kWindow / 10 && SteadyNow() < deadline) {
    const Duration before = plane.apiserver().CpuTime();
    std::this_thread::sleep_for(kWindow);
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
  if (entrant.process() != nullptr)
    figures["controller_cpu_seconds"] = Seconds(entrant.process()->CpuTime());
  if (entrant.neighbour() != nullptr)
    figures["stock_cpu_seconds"] = Seconds(entrant.neighbour()->CpuTime());
  return figures;
}

// Waits, counting requests if asked, then lets the namespaces go. Returns when it did.
TimePoint HoldThenRelease(test::ControlPlane& plane, const Workload& workload, Stopwatch& stopwatch,
                          TimePoint start, Figures& figures) {
  if (workload.count_waiting_from > Duration::zero()) {
    stopwatch.RunUntil(start + workload.count_waiting_from);
    const std::int64_t before = plane.ControllerRequests();
    stopwatch.RunUntil(start + workload.stuck_for);
    figures["waiting_requests_per_minute"] =
        static_cast<double>(plane.ControllerRequests() - before) * 60 /
        Seconds(workload.stuck_for - workload.count_waiting_from);
  }
  stopwatch.RunUntil(start + workload.stuck_for);
  if (!stopwatch.lifetimes().empty())
    throw std::runtime_error("a namespace went despite a finalizer");

  const boost::json::object no_finalizers{
      {"metadata", boost::json::object{{"finalizers", nullptr}}}};
  std::vector<Request> patches;
  for (const std::string& ns : workload.Targets()) {
    patches.push_back(test::JsonRequest(Method::kPatch, HeldObject(ns).path(), no_finalizers));
  }
  const TimePoint released = SteadyNow();
  plane.admin().MustSendAll(std::move(patches));
  return released;
}

Figures TimeDeletion(test::ControlPlane& plane, const Workload& workload, const ContenderKind& kind,
                     Entrant& entrant, const std::function<bool()>& alive) {
  Stopwatch stopwatch(plane.admin().loop(),
                      [&](const boost::json::value& object) { entrant.OnDeleted(object); });
  const std::int64_t requests_before = plane.ControllerRequests();
  AwaitQuietServer(plane);
  stopwatch.RunUntil(SteadyNow() + std::chrono::milliseconds(100));

  Figures figures;
  const Duration hold = workload.test_cluster ? Duration::zero() : ControllerConfig().hold;
  const Figures cpu_before = CpuSeconds(plane, entrant);
  const TimePoint start = SteadyNow();
  stopwatch.Delete(workload.Targets(), workload.deletions_per_second);
  // It reads only while the contender works, since idle time would flatter the percentile.
  std::optional<UnrelatedReader> reader;
  if (workload.unrelated_reader)
    reader.emplace(plane.Config(test::Account::kVisitor), kind.clears_early ? start : start + hold);
  std::optional<TimePoint> released;
  if (workload.stuck_for > Duration::zero())
    released = HoldThenRelease(plane, workload, stopwatch, start, figures);
  const TimePoint end = stopwatch.AwaitAllGone(alive);

  for (const auto& [name, seconds] : CpuSeconds(plane, entrant))
    figures[name] = seconds - cpu_before.at(name);
  if (reader) figures["unrelated_get_p99_ms"] = Summarize(reader->Stop()).p99;
  if (entrant.process() != nullptr)
    figures["controller_rss_mib"] =
        static_cast<double>(entrant.process()->PeakRssBytes()) / (1 << 20);
  if (released) {
    figures["release_seconds"] = Seconds(end - *released);
  } else {
    figures["seconds"] = Seconds(end - start);
    figures["past_hold_p99_seconds"] = Summarize(stopwatch.lifetimes()).p99 - Seconds(hold);
  }
  // The count cannot tell the whole manager's other controllers from the contender.
  if (!released && !workload.live()) {
    figures["requests_per_namespace"] =
        static_cast<double>(plane.ControllerRequests() - requests_before) / workload.namespaces;
  }
  return figures;
}

Figures RunContender(test::ControlPlane& plane, const Workload& workload,
                     const Contender& contender) {
  std::optional<StandInNode> node;
  if (workload.live()) node.emplace(plane.Config(test::Account::kAdmin));
  Entrant entrant(plane, workload, contender);
  const auto alive = [&] {
    if (node) node->Check();
    return entrant.Running();
  };
  Figures figures;
  if (entrant.process() != nullptr)
    figures["first_namespace_seconds"] = TimeFirstNamespace(plane.admin(), alive);
  if (node) AwaitApplications(plane, *node, workload.Targets());
  StrandNeighbours(plane.admin(), workload);
  figures.merge(TimeDeletion(plane, workload, contender.kind, entrant, alive));
  return figures;
}

std::string FirstLineAfter(const std::string& text, std::string_view marker) {
  const auto found = text.find(marker);
  if (found == std::string::npos) return "unknown";
  const auto start = found + marker.size();
  return text.substr(start, text.find('\n', start) - start);
}

}  // namespace

Figures Race(const Workload& workload, const std::filesystem::path& prepared,
             const Contender& contender) {
  test::ControlPlane plane({.etcd_on_disk = workload.etcd_on_disk,
                            .apiserver_flags = {fmt::format("--delete-collection-workers={}",
                                                            contender.kind.collection_workers)},
                            .saved_state = prepared});
  // This also fills every type's cache, as in a cluster that has been up for a while.
  if (test::ObjectsIn(plane.admin(), workload.Targets()).empty()) {
    throw std::runtime_error("the prepared cluster has nothing to delete");
  }
  Figures figures = RunContender(plane, workload, contender);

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
  figures["leaked_objects"] = static_cast<double>(std::ssize(left) - others);
  return figures;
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
