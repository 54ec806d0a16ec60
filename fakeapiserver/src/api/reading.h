// Lists, and the forms in which objects are sent.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/api_request.h"
#include "cluster/cluster.h"

namespace nsctl::fake {

// Whole objects, metadata only or a table, as the Accept header asks.
class Format {
 public:
  // Throws a 406 if nothing on offer can be served.
  Format(const Cluster& cluster, const Type& type, const ApiRequest& request);

  // Each throws a 406 if the metadata form asked for is that of the other.
  std::string Single(const Object& object) const;
  std::string List(const std::vector<ObjectPtr>& items, const json::object& metadata) const;
  void RequireSingle() const;

  // Gives the kind and apiVersion of a single object, and ends in a comma.
  const std::string& type_members() const { return type_members_; }

 private:
  enum class Form { kWhole, kMetadata, kMetadataList, kTable };

  static Form Negotiate(const std::string& accept, bool has_table);

  const Cluster& cluster_;
  Form form_;
  std::string include_object_;
  std::string type_members_;
  std::string list_members_;
  bool items_name_their_type_ = true;
};

struct Page {
  std::vector<ObjectPtr> items;
  // resourceVersion, and continue and remainingItemCount where they apply.
  json::object metadata;
};

Page ReadPage(const Cluster& cluster, const Type& type, const ApiRequest& request);

}  // namespace nsctl::fake
