// Collects the ties of one cluster-wide object.
#pragma once

#include <string>
#include <vector>

#include "nsctl/ties.h"
#include "tools/common.h"

namespace nsctl::tools {

struct Referrer {
  // Does nothing if `inside` is in no namespace.
  void Add(TieKind kind, Fate fate, ObjectRef inside, std::string message, std::string advice,
           SuggestedCommand cure = {}) {
    if (inside.ns.empty()) return;
    ties.push_back({kind,
                    fate,
                    {.type = type_name,
                     .name = TextAt(object, "/metadata/name"),
                     .uid = TextAt(object, "/metadata/uid")},
                    std::move(inside),
                    std::move(message),
                    std::move(advice),
                    std::move(cure)});
  }

  ObjectCache& cluster;
  const kube::ResourceType& type;
  const Json& object;
  // As the ties give it.
  std::string type_name;
  std::vector<Tie> ties;
};

inline std::string Spelt(const ObjectRef& inside) { return inside.ns + "/" + inside.name; }

}  // namespace nsctl::tools
