// Reads a shape's file: Kubernetes objects, as `kubectl apply -f` takes them.
#pragma once

#include <boost/json/value.hpp>
#include <filesystem>
#include <string>
#include <vector>

namespace nsctl::bench {

struct Manifest {
  // "shape.yaml:12".
  std::string place;
  std::string api_version;
  std::string kind;
  // Empty if the server is to generate it.
  std::string name;
  boost::json::value body;

  // Empty for the core group.
  std::string Group() const;
  // `shape.yaml:12: Deployment "web"`.
  std::string Describe() const;
};

// An empty path gives what an e2e test leaves behind. Throws BadInput.
std::vector<Manifest> ReadManifests(const std::filesystem::path& path);

}  // namespace nsctl::bench
