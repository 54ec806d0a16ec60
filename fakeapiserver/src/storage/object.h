// A stored object. It never changes: a write replaces it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "encoding/json.h"

namespace nsctl::fake {

// Holds a namespace's own name.
inline constexpr const char* kNameLabel = "kubernetes.io/metadata.name";

// What the client wrote. It holds no identity, so that like objects can share one.
struct Content {
  static std::shared_ptr<const Content> From(json::object document);

  // Serialized members, each after a comma: those of `metadata`, and its siblings.
  std::string metadata_members;
  std::string other_members;

  // Copies of the fields that selectors and deletion read.
  std::map<std::string, std::string, std::less<>> labels;
  std::vector<std::string> finalizers;
  std::string phase;
  std::string node_name;
  std::string reason;
};

struct Object {
  std::string Uid() const;

  // Appends the object as JSON. `type_members` is empty, or gives its kind and
  // apiVersion and ends in a comma.
  void AppendTo(std::string& out, std::string_view type_members, bool metadata_only) const;
  json::object Document() const;

  std::string ns;
  std::string name;
  std::uint64_t serial = 0;
  std::uint64_t revision = 0;
  WallTime created;
  std::optional<WallTime> deleted;
  std::optional<std::chrono::seconds> grace;
  std::shared_ptr<const Content> content;
};

using ObjectPtr = std::shared_ptr<const Object>;

}  // namespace nsctl::fake
