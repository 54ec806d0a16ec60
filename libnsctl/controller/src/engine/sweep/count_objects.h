// Reads one type for many namespaces. Every answer comes from a consistent list that began after
// the call, and an empty one from a list that was read to its end (safety rule 1).
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kube/api_client.h"
#include "policy/object_counts.h"
#include "policy/planner.h"

namespace nsctl::controller {

struct CountParams {
  kube::TypeRef type;
  // Sorted, distinct and not empty.
  std::shared_ptr<const std::vector<std::string>> namespaces;
  // If not, a namespace that is asked on its own is read only to its first objects.
  bool whole = false;
  // The bound on ObjectCounts::named.
  std::int64_t most_named = 0;
  // By the namespace's index.
  std::function<policy::Haste(std::size_t)> haste = [](std::size_t) {
    return policy::Haste::kNone;
  };
  kube::Priority priority;
  // Most namespaces asked at once.
  std::int64_t width = 1;

  // Optional. Gets each object with its namespace's index, also from a list that then
  // fails. `on_restart` says that all so far are void, as the namespaces are asked one by one.
  std::function<void(std::size_t, const kube::ObjectMeta&, std::string_view json)> on_object;
  std::function<void()> on_restart;
};

// Answers once for each namespace, by its index. `done` then takes what the reads cost, in
// requests, at the planner's exchange rate.
Handle CountObjects(kube::ApiClient& client, policy::Planner& planner, CountParams params,
                    Notify<std::size_t, absl::StatusOr<policy::ObjectCounts>> answer,
                    Done<std::int64_t> done);

}  // namespace nsctl::controller
