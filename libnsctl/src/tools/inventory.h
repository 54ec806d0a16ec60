// Reads what namespaces hold, keeping counts and a few samples.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/session.h"

namespace nsctl::tools {

struct Sample {
  std::string name;
  std::string uid;
  std::optional<WallTime> deleted_at;
  // Of the finalizer that it was sampled for.
  std::string manager;
};

struct Sampled {
  std::int64_t count = 0;
  std::vector<Sample> samples;
};

// The objects of one type in one namespace.
struct Holding {
  kube::TypeRef type;
  // If this is an error, the rest is empty and proves nothing.
  absl::Status status;
  std::int64_t count = 0;
  Sampled undeleted;
  Sampled in_grace_period;
  // Terminating objects, by finalizer.
  std::map<std::string, Sampled> held;
};

// By type name. Types that were read and hold nothing are left out.
using Holdings = std::map<std::string, Holding>;

// Returns the holdings of each of `namespaces`, which must be distinct.
std::map<std::string, Holdings> TakeInventory(Session& session, const kube::Discovered& discovered,
                                              const std::vector<std::string>& namespaces,
                                              std::size_t max_samples);

// The APIs that are down and the types that could not be listed, each once.
std::vector<Unreadable> UnreadableIn(const kube::Discovered& discovered,
                                     const std::map<std::string, Holdings>& inventory);

// Who set `finalizer` in the object's metadata, or "" if that is not recorded.
std::string FinalizerManager(const Json& object, const std::string& finalizer);

}  // namespace nsctl::tools
