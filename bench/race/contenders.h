// Who races, and how each is started.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "race/floor.h"
#include "race/workloads.h"
#include "support/control_plane.h"
#include "support/fence.h"
#include "support/relay.h"

namespace nsctl::bench {

enum class Runner { kNsctl, kStock, kFloor };

struct ContenderKind {
  std::string_view name;
  Runner runner = Runner::kNsctl;
  bool clears_early = false;
  // Of these three, only the fence also applies to stock alone.
  bool beside_stock = false;
  bool fenced = false;
  // It has an account of its own, under the chart's second admission policy.
  bool confined = false;
  // For stock: more workers and a high request limit.
  bool tuned = false;
  // The apiserver's --delete-collection-workers.
  int collection_workers = 1;
};

// In the order of tables and charts, which lead with nsctl as it is normally installed.
inline constexpr ContenderKind kContenderKinds[] = {
    {.name = "fenced", .beside_stock = true, .fenced = true},
    {.name = "confined", .beside_stock = true, .fenced = true, .confined = true},
    {.name = "beside", .beside_stock = true},
    {.name = "nsctl"},
    {.name = "stock", .runner = Runner::kStock},
    {.name = "stock-fenced", .runner = Runner::kStock, .fenced = true},
    {.name = "fenced-early", .clears_early = true, .beside_stock = true, .fenced = true},
    {.name = "beside-early", .clears_early = true, .beside_stock = true},
    {.name = "early", .clears_early = true},
    {.name = "tuned", .runner = Runner::kStock, .tuned = true},
    {.name = "remedy", .runner = Runner::kStock, .collection_workers = 100},
    {.name = "floor", .runner = Runner::kFloor},
    {.name = "floor-early", .runner = Runner::kFloor, .clears_early = true},
};

struct Contender {
  ContenderKind kind;
  // For nsctl: the program, and flags beyond those that the kind and the workload imply.
  std::filesystem::path program;
  std::vector<std::string> flags;
  // It is not the build under test, so its name shows its path.
  bool other_program = false;

  // The kind, another program's path, and the flags.
  std::string Name() const;
};

bool CanRace(const ContenderKind& kind, const Workload& workload);

// A contender at work, with all that it needs around it.
class Entrant {
 public:
  Entrant(test::ControlPlane& plane, const Workload& workload, const Contender& contender);

  // Null for a floor, which runs inside this program.
  test::Process* process() const { return process_.get(); }
  // The kube-controller-manager next to nsctl, or null.
  test::Process* neighbour() const { return neighbour_.get(); }

  // Throws if a process has ended, or what stopped a floor.
  void Check();

 private:
  test::TempDir directory_;
  std::optional<test::ScopedFence> fence_;
  std::optional<test::Relay> relay_;
  std::unique_ptr<test::Process> neighbour_;
  std::unique_ptr<test::Process> process_;
  std::optional<Floor> floor_;
};

}  // namespace nsctl::bench
