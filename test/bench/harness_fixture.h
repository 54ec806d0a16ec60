// Runs the benchmark library on shapes that a test writes.
#pragma once

#include <gmock/gmock.h>

#include <boost/json/parse.hpp>

#include "cli/nsctl_program.h"
#include "fmt/format.h"
#include "harness/venues.h"
#include "nsctl/bench.h"

namespace nsctl::bench {

// `pod_fields` go into the pod's spec.
inline std::string WorkloadYaml(const std::string& kind, int replicas,
                                const std::string& pod_fields = "",
                                const std::string& spec_fields = "") {
  return fmt::format(R"(---
apiVersion: apps/v1
kind: {}
metadata: {{name: web}}
spec:
  replicas: {}
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata: {{labels: {{app: web}}}}
    spec: {{containers: [{{name: web, image: web}}], {}}}
  {}
)",
                     kind, replicas, pod_fields, spec_fields);
}

class Harness : public testing::Test {
 protected:
  void UseShape(const std::string& yaml) { options_.shape = folder_.Write("shape.yaml", yaml); }

  Result MustSimulate() {
    notes_.clear();
    options_.on_note = [this](const std::string& note) { notes_.push_back(note); };
    absl::StatusOr<Result> result = Simulate(options_);
    if (!result.ok()) throw std::runtime_error(result.status().ToString());
    return *std::move(result);
  }

  // Of the first contender.
  double Simulated(const std::string& figure) {
    return MustSimulate().runs.at(0).figures.at(figure);
  }

  void ExpectRefused(const std::string& cause) const {
    const absl::Status status = Simulate(options_).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << cause << ": " << status;
    EXPECT_THAT(std::string(status.message()), testing::HasSubstr(cause));
  }

  // The body that the shape's only object is created with.
  boost::json::value Created(const std::string& manifest) const {
    std::vector<std::string> notes;
    const Shape shape = ShapeOnFake(ReadManifests({folder_.Write("one.yaml", manifest)}, notes));
    return boost::json::parse(shape.waves.begin()->second.front().CreateIn("copy").body);
  }

  const test::TempDir folder_;
  Options options_{.namespaces = 10};
  std::vector<std::string> notes_;
};

}  // namespace nsctl::bench
