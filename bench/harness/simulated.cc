// Each contender gets a fake apiserver of its own, with the shape's CRDs.
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "arena/simulation.h"
#include "common/errors.h"
#include "fmt/format.h"
#include "fmt/ranges.h"
#include "harness/controllers.h"
#include "harness/venues.h"
#include "harness/witness.h"

namespace nsctl::bench {
namespace {

constexpr const char* kCrdCollection = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

void InstallCrds(Client& client, const std::vector<Manifest>& manifests) {
  for (const Manifest& crd : manifests) {
    if (!crd.Is("apiextensions.k8s.io", "CustomResourceDefinition")) continue;
    if (crd.api_version != "apiextensions.k8s.io/v1")
      throw BadInput(crd.Describe() + ": its apiVersion must be apiextensions.k8s.io/v1");
    const Reply reply = client.Send(JsonRequest(Method::kPost, kCrdCollection, crd.body));
    // A chart and its subchart may both hold it.
    if (!reply.ok() && reply.status != 409)
      throw BadInput(fmt::format("{}: {}", crd.Describe(), ErrorText(reply)));
  }
}

std::string PluralOf(const std::string& kind) {
  const std::string name = absl::AsciiStrToLower(kind);
  if (name.ends_with('y') && !name.ends_with("ay")) return name.substr(0, name.size() - 1) + "ies";
  return name + (name.ends_with('s') ? "es" : "s");
}

Manifest CrdFor(const Manifest& sample, const std::set<std::string>& versions) {
  const std::string plural = PluralOf(sample.kind);
  Manifest crd{.place = sample.place,
               .api_version = "apiextensions.k8s.io/v1",
               .kind = "CustomResourceDefinition",
               .name = plural + "." + sample.Group()};
  boost::json::array served;
  for (const std::string& version : versions) {
    served.push_back(
        boost::json::object{{"name", version}, {"served", true}, {"storage", served.empty()}});
  }
  const boost::json::object spec = {
      {"group", sample.Group()},
      {"scope", sample.kind.starts_with("Cluster") ? "Cluster" : "Namespaced"},
      {"names", boost::json::object{{"kind", sample.kind}, {"plural", plural}}},
      {"versions", served}};
  crd.body = {{"metadata", boost::json::object{{"name", crd.name}}}, {"spec", spec}};
  return crd;
}

// Another chart installs those. Returns their kinds.
std::vector<std::string> AddMissingCrds(std::vector<Manifest>& manifests) {
  std::map<std::pair<std::string, std::string>, std::pair<const Manifest*, std::set<std::string>>>
      missing;
  for (const Manifest& manifest : manifests) {
    if (manifest.IsBuiltIn()) continue;
    auto& [sample, versions] = missing[{manifest.Group(), manifest.kind}];
    if (sample == nullptr) sample = &manifest;
    versions.insert(manifest.api_version.substr(manifest.Group().size() + 1));
  }
  for (const Manifest& crd : manifests) {
    if (crd.Is("apiextensions.k8s.io", "CustomResourceDefinition"))
      missing.erase({StringAt(crd.body, "/spec/group"), StringAt(crd.body, "/spec/names/kind")});
  }
  std::vector<std::string> kinds;
  std::vector<Manifest> crds;
  for (const auto& [key, use] : missing) {
    kinds.push_back(key.second);
    crds.push_back(CrdFor(*use.first, use.second));
  }
  manifests.insert(manifests.end(), crds.begin(), crds.end());
  return kinds;
}

void AddUnusedTypes(Simulation& simulation, int total) {
  for (int i = CountNamespacedTypes(simulation.client()); i < total; ++i) {
    Must(simulation.server().InstallCrd({.group = fmt::format("unused{}.example.com", i / 10),
                                         .plural = fmt::format("kind{}s", i),
                                         .kind = fmt::format("Kind{}", i)}));
  }
}

}  // namespace

Shape ShapeOnFake(std::vector<Manifest> manifests) {
  Simulation simulation;
  const std::vector<std::string> guessed = AddMissingCrds(manifests);
  InstallCrds(simulation.client(), manifests);
  Shape shape =
      ResolveShape(simulation.client(), std::move(manifests),
                   "a simulation has Kubernetes 1.34's types, and those of the shape's CRDs");
  if (!guessed.empty())
    shape.notes.push_back(
        fmt::format("taken to have a CRD elsewhere: {}", fmt::join(guessed, ", ")));
  return shape;
}

Result::Run RaceOnFake(const Course& course, const Racer& racer, const Options& options) {
  const bool fenced = racer.arrangement == Arrangement::kFenced;
  Witness witness;
  Simulation simulation(
      {.kubelet = false, .claim_protection_controller = false, .cost = course.model.Cost(fenced)});
  Client& client = simulation.client();
  InstallCrds(client, course.shape.crds);
  AddUnusedTypes(simulation, course.model.namespaced_types);
  const StockConfig stock{.shuffles_types = true};
  if (racer.arrangement == Arrangement::kStockOnly) {
    simulation.Enter(stock);
  } else if (racer.arrangement == Arrangement::kAlone) {
    simulation.Enter(racer.config, &witness);
  } else {
    simulation.EnterBesideStock(racer.config, stock, fenced, &witness);
  }

  std::vector<std::string> names;
  for (int i = 0; i < options.namespaces; ++i)
    Must(simulation.server().CreateNamespace(names.emplace_back(fmt::format("bench-{}", i))));
  CreateCopies(client, course.population.objects, names);
  const SimulatedControllers controllers(simulation.server(), course.population,
                                         course.model.finalizer_delay);
  witness.BeginCounting();
  simulation.Delete(names, options.rate);
  Result::Run run = simulation.Finish();
  if (racer.arrangement == Arrangement::kStockOnly) return run;
  witness.Check();
  Result::Run ours = witness.Measure(client, simulation.arena());
  ours.figures["leaked_objects"] = run.figures.at("leaked_objects");
  return ours;
}

}  // namespace nsctl::bench
