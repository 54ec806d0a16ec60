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
