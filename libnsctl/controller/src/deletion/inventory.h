// Reads what namespaces contain with the controller's census, keeping counts and a few samples.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "deletion/common.h"

namespace nsctl::deletion {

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

struct Member {
  std::string name;
  std::string uid;
  bool terminating = false;
  bool in_grace_period = false;
  std::vector<std::string> finalizers;
  // UIDs.
  std::vector<std::string> owners;
};

// The objects of one type in one namespace.
struct TypeContent {
  kube::TypeRef type;
  // If this is an error, the rest is empty and proves nothing.
  absl::Status status;
  std::int64_t count = 0;
  Sampled undeleted;
  std::int64_t in_grace_period = 0;
  // Terminating objects, by finalizer.
  std::map<std::string, Sampled> held;
  // Objects with a third party's finalizer, terminating or not, by that finalizer.
  std::map<std::string, Sampled> claimed;
  // Every object, if they were asked for.
  std::vector<Member> members;
};

// By type name. Types that were read and have no objects are left out.
using NamespaceContent = std::map<std::string, TypeContent>;

// By namespace.
using Inventory = std::map<std::string, NamespaceContent>;

inline constexpr std::size_t kSampleAll = std::numeric_limits<std::size_t>::max();

// What is kept besides the counts.
struct Keep {
  std::size_t samples = 0;
  bool members = false;
};

// `namespaces` must be sorted and distinct.
Task<Inventory> TakeInventory(TaskClient& client, const kube::Discovered& discovered,
                              const std::vector<std::string>& namespaces, Keep keep);

// The APIs that are down and the types that could not be listed, each once.
std::vector<Unreadable> UnreadableIn(const kube::Discovered& discovered,
                                     const Inventory& inventory);

// Who set `finalizer` in the object's metadata, or "" if that is not recorded.
std::string FinalizerManager(const Json& object, const std::string& finalizer);

}  // namespace nsctl::deletion
