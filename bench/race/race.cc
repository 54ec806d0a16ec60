#include "race/race.h"

#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <thread>

#include "common/statistics.h"
#include "common/stopwatch.h"
#include "fmt/format.h"
#include "nsctl/config.h"
#include "race/floor.h"
#include "race/unrelated_reader.h"
#include "support/control_plane.h"
#include "support/fence.h"
#include "support/leaks.h"

namespace nsctl::bench {
namespace {

TimePoint SteadyNow() { return std::chrono::steady_clock::now(); }

// A contender's processes. The floor has none, as it runs inside this program.
struct Controllers {
  std::unique_ptr<test::Process> measured;
  // The stock controller, when nsctl runs beside it.
  std::unique_ptr<test::Process> neighbour;

  bool Running() const { return measured->Running() && (!neighbour || neighbour->Running()); }
};

std::unique_ptr<test::Process> StartNsctl(test::ControlPlane& plane, const Workload& workload,
                                          const Contender& contender) {
  std::vector<std::string> command = {
      contender.program, "run",
      "--kubeconfig=" + plane.Kubeconfig(test::Account::kController).string()};
  if (workload.test_cluster) command.emplace_back("--test-cluster");
  command.insert(command.end(), contender.flags.begin(), contender.flags.end());
  const std::int64_t listed_and_watching = plane.ControllerRequests() + 2;
  auto process = std::make_unique<test::Process>(command);
  if (!test::WaitFor([&] {
        return !process->Running() || plane.ControllerRequests() >= listed_and_watching;
      }) ||
      !process->Running()) {
    throw std::runtime_error("nsctl did not start: " + process->Stderr());
  }
  return process;
}

Controllers StartContender(test::ControlPlane& plane, const Workload& workload,
                           const Contender& contender) {
  if (contender.kind == "floor") return {};
  if (contender.kind == "stock") return {plane.StartControllerManager(test::StockTuning::kDefault)};
  if (contender.kind == "tuned") return {plane.StartControllerManager(test::StockTuning::kTuned)};
  Controllers controllers;
  if (contender.kind != "nsctl") controllers.neighbour = plane.StartControllerManager();
  controllers.measured = StartNsctl(plane, workload, contender);
  return controllers;
}

// What a controller does only once, such as finding out whether it is alone, falls in this time.
double TimeFirstNamespace(test::AdminClient& admin, const Controllers& controllers) {
  Stopwatch stopwatch(admin.loop(), [](const boost::json::value&) {});
  stopwatch.Delete({FirstNamespace().name()}, 0);
  stopwatch.AwaitAllGone([&] { return controllers.Running(); });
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

Figures CpuSeconds(test::ControlPlane& plane, const Controllers& controllers) {
  Figures figures = {{"apiserver_cpu_seconds", Seconds(plane.apiserver().CpuTime())},
                     {"etcd_cpu_seconds", Seconds(plane.etcd().CpuTime())}};
  if (controllers.measured)
    figures["controller_cpu_seconds"] = Seconds(controllers.measured->CpuTime());
  if (controllers.neighbour)
    figures["stock_cpu_seconds"] = Seconds(controllers.neighbour->CpuTime());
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

Figures TimeDeletion(test::ControlPlane& plane, const Workload& workload,
                     const Controllers& controllers) {
  std::optional<Floor> floor;
  if (!controllers.measured) floor.emplace(plane.Config(test::Account::kController), workload);
  Stopwatch stopwatch(plane.admin().loop(), [&](const boost::json::value& object) {
    if (floor) floor->OnDeleted(object);
  });
  const std::int64_t requests_before = plane.ControllerRequests();
  AwaitQuietServer(plane);
  stopwatch.RunUntil(SteadyNow() + std::chrono::milliseconds(100));

  Figures figures;
  const Duration hold = workload.test_cluster ? Duration::zero() : ControllerConfig().hold;
  const Figures cpu_before = CpuSeconds(plane, controllers);
  const TimePoint start = SteadyNow();
  std::optional<UnrelatedReader> reader;
  if (workload.unrelated_reader)
    reader.emplace(plane.Config(test::Account::kVisitor), start + hold);
  stopwatch.Delete(workload.Targets(), workload.deletions_per_second);
  std::optional<TimePoint> released;
  if (workload.stuck_for > Duration::zero())
    released = HoldThenRelease(plane, workload, stopwatch, start, figures);
  const TimePoint end =
      stopwatch.AwaitAllGone([&] { return floor ? floor->Running() : controllers.Running(); });

  for (const auto& [name, seconds] : CpuSeconds(plane, controllers))
    figures[name] = seconds - cpu_before.at(name);
  if (reader) figures["unrelated_get_p99_ms"] = Summarize(reader->Stop()).p99;
  if (controllers.measured)
    figures["controller_rss_mib"] =
        static_cast<double>(controllers.measured->PeakRssBytes()) / (1 << 20);
  if (released) {
    figures["release_seconds"] = Seconds(end - *released);
  } else {
    figures["seconds"] = Seconds(end - start);
    figures["past_hold_p99_seconds"] = Summarize(stopwatch.lifetimes()).p99 - Seconds(hold);
    figures["requests_per_namespace"] =
        static_cast<double>(plane.ControllerRequests() - requests_before) / workload.namespaces;
  }
  return figures;
}

std::string FirstLineAfter(const std::string& text, std::string_view marker) {
  const auto found = text.find(marker);
  if (found == std::string::npos) return "unknown";
  const auto start = found + marker.size();
  return text.substr(start, text.find('\n', start) - start);
}

}  // namespace

std::string Contender::Name() const {
  std::vector<std::string> words = {kind};
  if (other_program) words.push_back(program);
  words.insert(words.end(), flags.begin(), flags.end());
  return fmt::format("{}", fmt::join(words, " "));
}

void PrepareWorkload(const Workload& workload, const std::filesystem::path& directory) {
  test::ControlPlane plane;
  Populate(plane.admin(), workload);
  plane.StopAndSave(directory);
}

Figures Race(const Workload& workload, const std::filesystem::path& prepared,
             const Contender& contender) {
  test::ControlPlane plane({.etcd_on_disk = workload.etcd_on_disk, .saved_state = prepared});
  // This also fills every type's cache, as in a cluster that has been up for a while.
  if (test::ObjectsIn(plane.admin(), workload.Targets()).empty()) {
    throw std::runtime_error("the prepared cluster has nothing to delete");
  }
  std::optional<test::ScopedFence> fence;
  if (contender.kind == "fenced") fence.emplace(plane);
  Controllers controllers = StartContender(plane, workload, contender);
  Figures figures;
  if (controllers.measured) {
    figures["first_namespace_seconds"] = TimeFirstNamespace(plane.admin(), controllers);
  }
  StrandNeighbours(plane.admin(), workload);
  figures.merge(TimeDeletion(plane, workload, controllers));
  controllers = {};

  std::vector<std::string> namespaces = workload.Targets();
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

std::string DescribeMachine() {
  const auto version = [](const char* tool, std::string_view marker) {
    return FirstLineAfter(test::RunCommand({test::FindTool(tool).value(), "--version"}).out,
                          marker);
  };
  const auto memory_bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return fmt::format(
      "{} cores of {}, {:.0f} GiB; kube-apiserver {}, etcd {}", std::thread::hardware_concurrency(),
      FirstLineAfter(test::ReadFile("/proc/cpuinfo"), "model name\t: "), memory_bytes / (1 << 30),
      version("kube-apiserver", "Kubernetes v"), version("etcd", "etcd Version: "));
}

}  // namespace nsctl::bench
