// Keeps the catalog, the CustomResourceDefinitions and the APIServices in step.
#pragma once

#include <string>

#include "cluster/cluster.h"

namespace nsctl::fake {

// Before a create: checks a CRD or APIService and gives it its status, and
// refuses an object whose CRD is being deleted.
void PrepareExtension(const Cluster& cluster, const Type& type, const std::string& name,
                      json::object& document);

// After any write.
void SyncExtensions(Cluster& cluster, const Collection& collection, const StoredChange& change);

// Adds or removes the APIService that stands for a group version served locally.
void SyncLocalApiService(Cluster& cluster, const std::string& group, const std::string& version);

// Brings an aggregated group version up or down.
void SetRemoteUp(Cluster& cluster, const std::string& group, const std::string& version, bool up);

}  // namespace nsctl::fake
