// Reads a shape's files: Kubernetes objects, as `kubectl apply -f` takes them.
#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace nsctl::bench {

// No scheduler has this name, so the pods of the default shape never run.
inline constexpr std::string_view kAbsentScheduler = "nsctl-bench-none";

// In one namespace.
inline constexpr std::int64_t kMostObjectsEach = 200'000;

struct Manifest {
  // "shape.yaml:12".
  std::string place;
  std::string api_version;
  std::string kind;
  std::string name;
  boost::json::value body;

  // Empty for the core group.
  std::string Group() const;
  bool Is(std::string_view group, std::string_view its_kind) const;
  bool IsEvent() const { return Is("", "Event") || Is("events.k8s.io", "Event"); }
  // Its group is one of Kubernetes' own, or could not be a CRD's.
  bool IsBuiltIn() const;
  // A controller keeps pods for it.
  bool IsWorkload() const;
  // It is a Service, and a controller keeps endpoints for it.
  bool GetsEndpoints() const;
  // Where it describes a pod, or empty.
  std::string_view PodSpecPointer() const;
  // `shape.yaml:12: Deployment "web"`.
  std::string Describe() const;
};

using KindCounts = std::map<std::string, int>;
// "2 Job, 1 Pod".
std::string DescribeKinds(const KindCounts& kinds);

// No path stands for what an e2e test leaves behind. Adds a note for files that it passes over.
// Throws BadInput.
std::vector<Manifest> ReadManifests(const std::vector<std::filesystem::path>& paths,
                                    std::vector<std::string>& notes);

}  // namespace nsctl::bench
