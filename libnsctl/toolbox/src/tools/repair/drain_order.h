// What a drain deletes next, going by who owns what.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "deletion/inventory.h"
#include "tools/common.h"

namespace nsctl::tools {

struct DrainObject : Member {
  std::string ns;
  kube::TypeRef type;
  // It must be gone before the Namespace is deleted, whatever its finalizers: a claim whose disk
  // needs a Secret there, or a pod that keeps a drained claim in use.
  bool must_go = false;
  // A claim that pods use, so it goes when they do.
  bool in_use = false;

  ObjectRef Ref() const { return {type->Name(), ns, name, uid}; }
  std::vector<std::string> ForeignFinalizers() const;
};

// By UID.
using DrainObjects = std::map<std::string, DrainObject>;

struct DrainStep {
  // Those of `order` come first, then the rest, then workloads, since one may be the operator.
  std::size_t rank = 0;
  // UIDs: the topmost owners, which are all that the drain deletes, and what it then waits for.
  std::set<std::string> owners;
  std::set<std::string> awaited;
  // The types of both, and of the owners between them.
  std::set<std::string> types;
};

struct DrainOrder {
  std::vector<DrainStep> steps;
  // Those that have come since the drain began. Deleting them would only bring more.
  std::vector<ObjectRef> put_back;
};

// `order` gives a rank to each of its types, counting up from 0 and below `ranks`. `original` has
// the UIDs that the first scan found.
DrainOrder OrderDrain(const DrainObjects& objects, const std::map<std::string, std::size_t>& order,
                      std::size_t ranks, const std::set<std::string>& original);

}  // namespace nsctl::tools
