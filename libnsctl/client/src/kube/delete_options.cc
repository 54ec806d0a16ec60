#include "kube/delete_options.h"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

namespace nsctl::kube {

Call DeleteCall(std::string path, const DeleteTerms& terms) {
  boost::json::object options{
      {"kind", "DeleteOptions"}, {"apiVersion", "v1"}, {"propagationPolicy", "Background"}};
  if (terms.grace_period) options["gracePeriodSeconds"] = terms.grace_period->count();
  // With a body, the apiserver reads the options from there and not from the query.
  if (terms.dry_run) options["dryRun"] = boost::json::array{"All"};
  boost::json::object preconditions;
  if (!terms.uid.empty()) preconditions["uid"] = terms.uid;
  if (!terms.resource_version.empty()) preconditions["resourceVersion"] = terms.resource_version;
  if (terms.empty_preconditions || !preconditions.empty())
    options["preconditions"] = std::move(preconditions);
  return {.request = {.method = Method::kDelete,
                      .target = std::move(path),
                      .body = boost::json::serialize(options)},
          .verb = "delete"};
}

}  // namespace nsctl::kube
