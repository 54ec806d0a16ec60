// Prints the figures behind docs/fake-apiserver.md: what requests cost a real
// control plane, and how the fake's own cost changes with its size.
#include <fmt/format.h>
#include <sys/resource.h>

#include <ctime>
#include <iostream>

#include "nsctl/fake/api_server.h"
#include "nsctl/fake/virtual_clock.h"
#include "support/control_plane.h"

namespace nsctl::test {
namespace {

constexpr int kSamples = 1000;

Request MetadataRequest(Method method, std::string target) {
  return {
      .method = method, .target = std::move(target), .accept = std::string(kMetadataListAccept)};
}

// Processor time, not wall time, so that other work on the machine matters little.
void MeasureRealCosts() {
  ControlPlane plane;
  AdminClient& admin = plane.admin();
  const std::vector<std::string> names = NumberedNames("n", kSamples);
  const auto measure = [&](std::string_view what, int requests, int divisor,
                           const std::function<Request(const std::string&)>& make) {
    std::vector<Request> batch;
    batch.reserve(requests);
    for (int i = 0; i < requests; ++i) batch.push_back(make(names[i]));
    const auto used = [&] { return plane.apiserver().CpuTime() + plane.etcd().CpuTime(); };
    const Duration before = used();
    admin.MustSendAll(std::move(batch));
    fmt::print("{:42} {:6} us\n", what, (used() - before) / divisor / std::chrono::microseconds(1));
  };
  const auto each = [&](std::string_view what,
                        const std::function<Request(const std::string&)>& make) {
    measure(what, kSamples, kSamples, make);
  };
  const auto path = [](const std::string& ns) { return ConfigMap(ns, "a").path(); };
  const auto collection = [](const std::string& ns) { return ConfigMap(ns, "a").collection; };
  const auto create = [&](const std::string& ns) {
    return JsonRequest(Method::kPost, collection(ns), ConfigMap(ns, "a", 1024).body);
  };
  const auto delete_all = [&](const std::string& ns) {
    return MetadataRequest(Method::kDelete, collection(ns));
  };

  for (const std::string& name : names) admin.Create(Namespace(name));
  each("list, empty",
       [&](const auto& ns) { return MetadataRequest(Method::kGet, collection(ns)); });
  each("deletecollection, empty", delete_all);
  each("create", create);
  each("get", [&](const auto& ns) { return JsonRequest(Method::kGet, path(ns)); });
  each("update", [&](const auto& ns) {
    return JsonRequest(Method::kPut, path(ns), ConfigMap(ns, "a").body);
  });
  each("patch", [&](const auto& ns) {
    return JsonRequest(Method::kPatch, path(ns), {{"immutable", true}});
  });
  measure("list, for each of 1,000 items", 100, 100 * kSamples,
          [](const auto&) { return MetadataRequest(Method::kGet, "/api/v1/configmaps"); });
  each("delete", [&](const auto& ns) { return JsonRequest(Method::kDelete, path(ns)); });
  each("create, again", create);
  each("deletecollection, one item", delete_all);
}

void MeasureFakeScale() {
  const auto clock = std::make_shared<fake::VirtualClock>();
  fake::ApiServer server(clock);
  int size = 0;
  for (const int target : {1'000, 10'000, 100'000}) {
    while (size < target) server.CreateE2eNamespace(fmt::format("n-{}", size++)).IgnoreError();
    const std::clock_t before = std::clock();
    int failed = 0;
    for (int i = 0; i < kSamples; ++i) {
      const std::string ns = fmt::format("/api/v1/namespaces/n-{}", size - 1 - i);
      for (const auto& [method, path] : std::initializer_list<std::pair<Method, std::string>>{
               {Method::kGet, ns},
               {Method::kGet, ns + "/events?limit=1"},
               {Method::kGet, "/api/v1/secrets?limit=10"},
               {Method::kGet, "/api/v1/namespaces?fieldSelector=status.phase%3DTerminating"},
               {Method::kDelete, ns + "/pods"}}) {
        failed += server.Call(method, path).status == 200 ? 0 : 1;
      }
    }
    const double microseconds = 1e6 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print("{:7} e2e namespaces: {:4} MiB, {:.1f} us a request, {} failed\n",
               server.CountObjects("services"), usage.ru_maxrss / 1024,
               microseconds / (5 * kSamples), failed);
  }
}

}  // namespace
}  // namespace nsctl::test

int main(int argc, char** argv) {
  const std::string_view mode = argc == 2 ? argv[1] : "";
  if (mode == "scale") {
    nsctl::test::MeasureFakeScale();
  } else if (mode != "costs") {
    std::cerr << "usage: calibrate_fake costs|scale\n";
    return 2;
  } else if (const auto reason = nsctl::test::ControlPlane::WhyUnavailable()) {
    std::cerr << *reason << "\n";
    return 1;
  } else {
    nsctl::test::MeasureRealCosts();
  }
  return 0;
}
