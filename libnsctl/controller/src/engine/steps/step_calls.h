// The two writes of clean-up steps. Each names the UID and the version that were read, so the
// server refuses it if anything has moved.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/api_client.h"
#include "nsctl/observer.h"

namespace nsctl::controller {

kube::Call SetFinalizersCall(const NamespaceRef& ns, const std::string& resource_version,
                             const std::vector<std::string>& finalizers);

// Puts `error` in the step's status condition, where `nsctl explain` finds it. Nothing unless
// `json` is that namespace, and is terminating.
std::optional<kube::Call> RecordFailureCall(const NamespaceRef& ns, std::string_view json,
                                            const std::string& finalizer, const std::string& error,
                                            WallTime now);

}  // namespace nsctl::controller
