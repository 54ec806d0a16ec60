// The disks that would leak if namespaces went before their volumes were erased.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "tools/common.h"

namespace nsctl::tools {

// It is claimed from one of the namespaces, and erasing it takes a Secret in one of them.
struct VolumeAtRisk {
  std::string name;
  // It may have gone already.
  ObjectRef claim;
  std::set<std::string> secret_namespaces;
};

// By the UID of the claim.
using VolumesAtRisk = std::map<std::string, VolumeAtRisk>;

// `namespaces` must be sorted, and no API may have failed in `discovered`. It fails if a read that
// could hide a volume fails.
Task<absl::StatusOr<VolumesAtRisk>> FindVolumesAtRisk(TaskClient& client,
                                                      const kube::Discovered& discovered,
                                                      const std::vector<std::string>& namespaces);

// Whether its claim has gone and its disk has yet to be erased.
Task<absl::StatusOr<bool>> IsBeingErased(TaskClient& client, const VolumeAtRisk& volume);

}  // namespace nsctl::tools
