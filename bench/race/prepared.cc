#include "race/prepared.h"

#include <boost/container_hash/hash.hpp>
#include <boost/json/serialize.hpp>

#include "fmt/format.h"
#include "race/application.h"
#include "race/race.h"
#include "support/control_plane.h"

namespace nsctl::bench {
namespace {

std::size_t Fingerprint(const Population& population) {
  std::size_t hash = boost::hash_value(ServerVersions());
  for (const auto* objects : {&population.namespaces, &population.objects, &population.crds}) {
    for (const test::Object& object : *objects)
      boost::hash_combine(hash, boost::json::serialize(object.body));
  }
  return hash;
}

}  // namespace

std::filesystem::path PreparedCluster(const Workload& workload,
                                      const std::filesystem::path& store) {
  const Population population = PopulationOf(workload);
  std::filesystem::path saved = store / fmt::format("{:016x}", Fingerprint(population));
  if (std::filesystem::exists(saved)) return saved;
  std::filesystem::create_directories(store);

  test::ControlPlane plane;
  plane.admin().CreateAll(population.namespaces);
  plane.admin().CreateAll(population.objects);
  plane.admin().InstallCrds(population.crds);
  if (workload.live()) {
    StandInNode node(plane.Config(test::Account::kAdmin));
    const auto manager = plane.StartControllerManager(
        test::StockTuning::kWhole, std::nullopt, {"--kube-api-qps=1000", "--kube-api-burst=2000"});
    AwaitApplications(plane, node, workload.Targets(), workload.has_claim);
  }
  // An interruption must not leave half a cluster under that name.
  const test::TempDir draft(store);
  plane.StopAndSave(draft.path());
  std::filesystem::rename(draft.path(), saved);
  return saved;
}

}  // namespace nsctl::bench
