// Writes: admission, validation, and each type's own rules. All throw ApiError.
#pragma once

#include <optional>
#include <string>

#include "cluster/cluster.h"

namespace nsctl::fake {

ObjectPtr CreateObject(Cluster& cluster, const Type& type, const std::string& ns,
                       json::object document, bool dry_run = false);

// Replaces `stored`, or removes it if that leaves nothing to hold it.
ObjectPtr UpdateObject(Cluster& cluster, const Type& type, const ObjectPtr& stored,
                       std::string_view subresource, json::object document, bool dry_run = false);

struct DeleteOptions {
  std::optional<std::int64_t> grace_seconds;
  std::string propagation;
  // Preconditions.
  std::string uid;
  std::string resource_version;
  bool dry_run = false;
  // "preconditions": {}, which means nothing but to the fence.
  bool empty_preconditions = false;
};

struct Deletion {
  ObjectPtr object;
  bool removed = false;
};

Deletion DeleteObject(Cluster& cluster, const Type& type, const ObjectPtr& stored,
                      const DeleteOptions& options);

// As a controller would, but past admission.
void DropFinalizer(Cluster& cluster, Collection& collection, const ObjectPtr& stored,
                   std::string_view finalizer);

}  // namespace nsctl::fake
