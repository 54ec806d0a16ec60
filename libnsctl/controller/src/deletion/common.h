// The names that every coroutine here and in the toolbox uses.
#pragma once

#include "kube/tasks/object_cache.h"
#include "kube/tasks/task_client.h"
#include "nsctl/config.h"
#include "nsctl/objects.h"
#include "nsctl/observer.h"

namespace nsctl::deletion {

using kube::All;
using kube::Bell;
using kube::DeleteByUid;
using kube::Find;
using kube::IsTerminating;
using kube::ItemsAt;
using kube::Json;
using kube::ObjectCache;
using kube::ParseJson;
using kube::RaisedCondition;
using kube::RunningTask;
using kube::Sleep;
using kube::Task;
using kube::TaskClient;
using kube::TextAt;
using kube::TextsAt;
using kube::TypeNamedBy;
using text::Cannot;
using text::MessageOf;

inline Unreadable UnreadableFrom(std::string type, const absl::Status& error) {
  return {std::move(type), MessageOf(error), kube::IsForbidden(error)};
}

// For an object that a request failed on: skipped if it is gone, else failed.
inline Change ChangeFromError(const ObjectRef& object, const absl::Status& status) {
  if (absl::IsNotFound(status)) return {object, Change::Result::kSkipped, "it is already gone"};
  return {object, Change::Result::kFailed, MessageOf(status)};
}

}  // namespace nsctl::deletion
