// What the Reader's files share: a parsed document, and access to its optional fields.
#pragma once

#include <boost/json/monotonic_resource.hpp>
#include <string>

#include "kube/json_fields.h"
#include "kube/reader.h"

namespace nsctl::kube {

// Lives for one call, so its values are freed together.
class Document {
 public:
  explicit Document(std::string_view text)
      : arena_(4 * text.size()), root_(ParseJson(text, &arena_)) {}

  const Json& root() const { return root_; }

 private:
  boost::json::monotonic_resource arena_;
  const Json root_;
};

// Null if it is absent.
inline const Json& Field(const Json& object, std::string_view key) {
  static const Json absent;
  const Json* field = object.is_object() ? object.get_object().if_contains(key) : nullptr;
  return field != nullptr ? *field : absent;
}

inline std::string_view TextOf(const Json& object, std::string_view key) {
  const Json& field = Field(object, key);
  return field.is_string() ? std::string_view(field.get_string()) : std::string_view();
}

// Go writes an empty list as [] or null, or leaves it out.
inline bool IsListOrAbsent(const Json& object, std::string_view key) {
  return object.is_object() && (Field(object, key).is_null() || Field(object, key).is_array());
}

inline absl::Status NotA(std::string_view what, const Json& document) {
  return absl::DataLossError("the reply is not " + std::string(what) +
                             (document.is_null() ? ": it is cut short, or is not JSON" : ""));
}

absl::StatusOr<ObjectMeta> NamedMetaOf(const Json& object);

// Takes a list whose items have been taken out.
absl::StatusOr<PageInfo> PageInfoOf(const Json& list);

}  // namespace nsctl::kube
