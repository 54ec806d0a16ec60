// What one namespace holds, as requests that a given cluster will take.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "arena/client.h"
#include "harness/manifests.h"

namespace nsctl::bench {

struct ShapeObject {
  Manifest manifest;
  std::string plural;
  // Those of third parties, which the manifest no longer has.
  std::vector<std::string> finalizers;

  // "pods", "deployments.apps".
  std::string Type() const;
  std::string CollectionIn(const std::string& ns) const;
  std::string PathIn(const std::string& ns) const;
  // The POST that puts a copy of it in `ns`.
  Request CreateIn(const std::string& ns) const;
};

struct Shape {
  // Each wave's objects may need those of the waves before, as a pod needs its service account.
  std::map<int, std::vector<ShapeObject>> waves;
  // For a cluster that is the benchmark's own.
  std::vector<Manifest> crds;
  // What was left out, and why.
  std::vector<std::string> notes;

  std::map<std::string, int> CountByType() const;
};

// Of every object, in each of the namespaces.
void CreateCopies(Client& client, const std::vector<ShapeObject>& objects,
                  const std::vector<std::string>& namespaces,
                  const std::function<void()>& on_created = nullptr);

// Finds each manifest's type in the cluster's discovery. Keeps the namespaced objects, without the
// fields that tie them to anything outside their namespace. Throws BadInput for one that the server
// finds invalid and, ending in `remedy`, for a type that is not served.
Shape ResolveShape(Client& client, std::vector<Manifest> manifests, std::string_view remedy);

}  // namespace nsctl::bench
