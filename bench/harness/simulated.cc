// Each contender gets a fake apiserver of its own, with the shape's CRDs.
#include <utility>

#include "arena/simulation.h"
#include "common/errors.h"
#include "fmt/format.h"
#include "harness/venues.h"

namespace nsctl::bench {
namespace {

void InstallCrds(Client& client, const std::vector<Manifest>& manifests) {
  for (const Manifest& crd : manifests) {
    if (crd.kind != "CustomResourceDefinition") continue;
    if (crd.api_version != "apiextensions.k8s.io/v1")
      throw BadInput(crd.Describe() + ": its apiVersion must be apiextensions.k8s.io/v1");
    const Reply reply = client.Send(JsonRequest(
        Method::kPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd.body));
    // A chart and its subchart may both hold it.
    if (!reply.ok() && reply.status != 409)
      throw BadInput(fmt::format("{}: {}", crd.Describe(), ErrorText(reply)));
  }
}

}  // namespace

Shape ShapeOnFake(std::vector<Manifest> manifests) {
  Simulation simulation;
  InstallCrds(simulation.client(), manifests);
  return ResolveShape(
      simulation.client(), std::move(manifests),
      "if it is a custom one, put its CRD in the shape, as `helm template --include-crds` does");
}

Result::Run RaceOnFake(const Shape& shape, const std::string& contender, const Options& options) {
  Simulation simulation;
  simulation.Enter(contender == "stock" ? Simulated(StockConfig()) : Simulated(options.controller));
  InstallCrds(simulation.client(), shape.crds);
  std::vector<std::string> names;
  for (int i = 0; i < options.namespaces; ++i)
    Must(simulation.server().CreateNamespace(names.emplace_back(fmt::format("bench-{}", i))));
  shape.Fill(simulation.client(), names);
  simulation.Delete(names, options.rate);
  return simulation.Finish();
}

}  // namespace nsctl::bench
