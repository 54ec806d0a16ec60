// What one namespace holds, as requests that a given cluster will take.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/request.h"
#include "harness/manifests.h"

namespace nsctl::bench {

struct ShapeObject {
  Manifest manifest;
  std::string plural;

  // The POST that puts a copy of it in `ns`.
  Request CreateIn(const std::string& ns) const;
};

struct Shape {
  // Each wave's objects may need those of the waves before, as a pod needs its service account.
  std::map<int, std::vector<ShapeObject>> waves;
  // What was left out, and why.
  std::vector<std::string> notes;

  std::map<std::string, int> CountByType() const;
};

// Finds each manifest's type in the cluster's discovery, which `get` reads. Keeps the namespaced
// objects, without the fields that tie them to anything outside their namespace. Throws BadInput,
// ending in `remedy`, for a type that is not served.
Shape ResolveShape(std::vector<Manifest> manifests,
                   const std::function<Reply(const std::string& path)>& get,
                   std::string_view remedy);

}  // namespace nsctl::bench
