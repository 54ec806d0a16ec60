#include "tools/recorded_errors.h"

#include <algorithm>
#include <array>
#include <boost/json/serialize.hpp>
#include <tuple>

#include "absl/strings/ascii.h"
#include "base/abbreviate.h"

namespace nsctl::tools {
namespace {

// etcd's default limit is 1.5 MiB.
constexpr std::size_t kSuspectSize = std::size_t{1} << 20;

bool SoundsBad(const std::string& word) {
  constexpr std::array kStems = {"error", "fail", "degraded", "stalled", "notready", "blocked"};
  const std::string lower = absl::AsciiStrToLower(word);
  return std::ranges::any_of(
      kStems, [&lower](const char* stem) { return lower.find(stem) != std::string::npos; });
}

std::string ErrorInConditions(const Json& object) {
  // One that calls itself an error beats one that is merely not ready; then the latest wins.
  std::tuple<bool, std::string, std::string> best;
  for (const Json& condition : ItemsAt(object, "/status/conditions")) {
    const std::string type = TextAt(condition, "/type");
    const std::string message = TextAt(condition, "/message");
    const bool names_fault = SoundsBad(type);
    if (message.empty() || TextAt(condition, "/status") != (names_fault ? "True" : "False"))
      continue;
    const bool is_error = names_fault || SoundsBad(TextAt(condition, "/reason"));
    if (is_error || type == "Ready" || type == "Synced") {
      best = std::max(best, {is_error, TextAt(condition, "/lastTransitionTime"), message});
    }
  }
  return std::get<2>(best);
}

// The two Event APIs each have their own fields for it.
WallTime LastSeen(const Json& event) {
  WallTime last;
  for (const char* field : {"/lastTimestamp", "/eventTime", "/series/lastObservedTime"}) {
    last = std::max(last, text::ParseTimestamp(TextAt(event, field)).value_or(last));
  }
  return last;
}

}  // namespace

std::string ErrorInStatus(const Json& object) {
  std::vector<std::string> found = {ErrorInConditions(object)};
  for (const std::string field : {"error/message", "error", "lastError/description", "lastError",
                                  "failureMessage", "failureReason", "errorMessage"}) {
    found.push_back(TextAt(object, "/status/" + field));
  }
  if (SoundsBad(TextAt(object, "/status/phase") + TextAt(object, "/status/state"))) {
    found.insert(found.end(),
                 {TextAt(object, "/status/message"), TextAt(object, "/status/reason")});
  }
  std::erase(found, "");
  return found.empty() ? "" : text::Abbreviate(found.front(), 400);
}

std::string LastWarningAbout(ObjectCache& cluster, const std::string& ns, const std::string& uid,
                             WallTime since) {
  std::string warnings = kube::NamespacePath(ns) + "/events";
  kube::AddQuery(warnings, "fieldSelector", "type=Warning");
  std::pair<WallTime, std::string> last{since, ""};
  for (const Json& event : cluster.List(warnings).items) {
    if (TextAt(event, "/type") == "Warning" && TextAt(event, "/involvedObject/uid") == uid) {
      last = std::max(last, {LastSeen(event), TextAt(event, "/message")});
    }
  }
  return text::Abbreviate(last.second, 400);
}

std::string ErrorOfHeldObject(ObjectCache& cluster, const kube::ResourceType& type,
                              const ObjectRef& object, bool may_have_events) {
  const std::string path = type.ObjectPath(object.ns, object.name);
  const std::string warning =
      may_have_events ? LastWarningAbout(cluster, object.ns, object.uid) : "";
  // The warnings from before a pod's delete are about how it ran.
  if (type.IsPods() && !warning.empty()) {
    const auto deleted_at =
        text::ParseTimestamp(TextAt(cluster.GetOrNull(path), "/metadata/deletionTimestamp"));
    return deleted_at ? LastWarningAbout(cluster, object.ns, object.uid, *deleted_at) : "";
  }
  const bool may_have_errors =
      type.group.find('.') != std::string::npos || type.resource == "services";
  const std::string status = may_have_errors ? ErrorInStatus(cluster.GetOrNull(path)) : "";
  return status.empty() ? warning : status;
}

bool RecordsOversizedObject(const Json& ns) {
  const std::string failure = RaisedCondition(ns, "NamespaceDeletionContentFailure");
  return failure.find("request is too large") != std::string::npos ||
         failure.find("message larger than max") != std::string::npos;
}

bool IsTooLargeToMark(const Json& ns, const Json& object) {
  return RecordsOversizedObject(ns) && !IsTerminating(object) &&
         boost::json::serialize(object).size() >= kSuspectSize;
}

}  // namespace nsctl::tools
