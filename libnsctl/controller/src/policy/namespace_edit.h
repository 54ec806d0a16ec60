// The two changes that nsctl makes to a Namespace object (safety rule 6).
//
// Both subresources take all metadata from the request. So each write is the whole object as it
// was read, unknown fields too, with one change; its UID and resourceVersion make the server
// refuse it if anything has moved.
#pragma once

#include <boost/json/object.hpp>
#include <optional>
#include <string>

#include "policy/conditions.h"

namespace nsctl::policy {

struct ConditionsEdit {
  Conditions conditions;
  // Without news, another controller's wording stays, or the two would rewrite each other for ever.
  bool is_news = true;
  // kLeftToStockCondition. Without it, one that is True goes.
  std::optional<Condition> standing;
};

// Returns whether that changed anything. `now` is a timestamp.
bool MergeConditions(boost::json::object& ns, const ConditionsEdit& edit, const std::string& now);

void PutCondition(boost::json::object& ns, const Condition& condition, const std::string& now);

// False if someone else has finalized it.
bool RemoveKubernetesFinalizer(boost::json::object& ns, bool test_cluster);

}  // namespace nsctl::policy
