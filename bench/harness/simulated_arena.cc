// Each contender gets a fake apiserver of its own, with the shape's CRDs.
#include <utility>

#include "fmt/format.h"
#include "harness/arena.h"
#include "harness/errors.h"
#include "simulated/rig.h"

namespace nsctl::bench {
namespace {

Reply CallFake(fake::ApiServer& server, const Request& request) {
  fake::Reply reply = server.Call(request.method, request.target, request.body);
  return {.status = reply.status, .body = std::move(reply.body)};
}

void CreateOnFake(fake::ApiServer& server, const Manifest& manifest, const Request& request) {
  const Reply reply = CallFake(server, request);
  if (!reply.ok()) throw BadInput(fmt::format("{}: {}", manifest.Describe(), ErrorText(reply)));
}

class SimulatedArena final : public Arena {
 public:
  SimulatedArena(std::vector<Manifest> manifests, const Options& options) : options_(options) {
    for (const Manifest& manifest : manifests) {
      if (manifest.kind == "CustomResourceDefinition") crds_.emplace(manifest.name, manifest);
    }
    fake::ApiServer server(std::make_shared<fake::VirtualClock>());
    InstallCrds(server);
    shape_ = ResolveShape(
        std::move(manifests),
        [&](const std::string& path) { return CallFake(server, {.target = path}); },
        "if it is a custom one, put its CRD in the shape, as `helm template --include-crds` does");
    Populate(server, "trial");
  }

  const Shape& shape() const override { return shape_; }

  Timings Race(const std::string& contender) override {
    Rig rig({.cost = fake::TwoCoreLoopbackCost()},
            contender == "stock" ? Entrant(StockConfig()) : Entrant(options_.controller));
    InstallCrds(rig.server());
    std::vector<std::string> names;
    for (int i = 0; i < options_.namespaces; ++i)
      Populate(rig.server(), names.emplace_back(fmt::format("bench-{}", i)));
    rig.DeleteAll(names, options_.rate);
    rig.Await(names.size());
    return {.lifetimes = rig.lifetimes(),
            .gone_after = rig.gone_after(),
            .requests = rig.server().CountRequests(),
            .leaked_objects = rig.server().CountLeakedObjects()};
  }

 private:
  void InstallCrds(fake::ApiServer& server) const {
    for (const auto& [name, crd] : crds_) {
      if (crd.api_version != "apiextensions.k8s.io/v1")
        throw BadInput(crd.Describe() + ": its apiVersion must be apiextensions.k8s.io/v1");
      CreateOnFake(
          server, crd,
          JsonRequest(Method::kPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                      crd.body));
    }
  }

  void Populate(fake::ApiServer& server, const std::string& ns) const {
    Must(server.CreateNamespace(ns));
    for (const auto& [wave, objects] : shape_.waves) {
      for (const ShapeObject& object : objects)
        CreateOnFake(server, object.manifest, object.CreateIn(ns));
    }
  }

  const Options& options_;
  std::map<std::string, Manifest> crds_;
  Shape shape_;
};

}  // namespace

std::unique_ptr<Arena> OpenSimulatedArena(std::vector<Manifest> manifests, const Options& options) {
  return std::make_unique<SimulatedArena>(std::move(manifests), options);
}

}  // namespace nsctl::bench
