#include "engine/receipts/receipt_event.h"

#include <boost/json/serialize.hpp>
#include <limits>

#include "base/abbreviate.h"
#include "base/enumerators.h"
#include "nsctl/text.h"

namespace nsctl::controller {
namespace {

// The apiserver takes the Events of a cluster-wide object only there.
constexpr const char* kReceiptEvents = "/api/v1/namespaces/default/events";
constexpr const char* kReceiptReason = "SlowDeletion";
constexpr int kReceiptVersion = 1;

std::int64_t Milliseconds(Duration duration) {
  return std::chrono::round<std::chrono::milliseconds>(duration).count();
}

// Anyone who may write Events may have written it.
std::int64_t NumberAt(const kube::Json& stored, const std::string& pointer, std::int64_t most) {
  const kube::Json* found = kube::Find(stored, pointer);
  const std::int64_t count = found != nullptr && found->is_int64() ? found->get_int64() : 0;
  return std::clamp<std::int64_t>(count, 0, most);
}

Duration MillisecondsAt(const kube::Json& stored, const std::string& pointer) {
  return std::chrono::milliseconds(NumberAt(stored, pointer, Milliseconds(std::chrono::years(10))));
}

}  // namespace

kube::Call CreateReceiptEvent(const Receipt& receipt, WallTime now) {
  boost::json::object stages;
  for (const Stage stage : Enumerators<Stage>())
    stages[NameOf(stage)] = Milliseconds(receipt.stages[stage]);
  boost::json::object stored{{"version", kReceiptVersion},
                             {"outcome", NameOf(receipt.outcome)},
                             {"stage_ms", stages},
                             {"type", receipt.holder.type},
                             {"name", receipt.holder.name},
                             {"finalizer", receipt.holder.finalizer},
                             {"held_ms", Milliseconds(receipt.held_for)}};
  if (!receipt.failed_steps.empty()) {
    boost::json::array& steps = stored["failed_steps"].emplace_array();
    for (const auto& [finalizer, count, last_error] : receipt.failed_steps) {
      steps.push_back(boost::json::object{
          {"finalizer", finalizer}, {"count", count}, {"last_error", last_error}});
    }
  }
  const std::string time = text::FormatTimestamp(now);
  boost::json::object metadata{{"generateName", receipt.ns.name + "."}};
  metadata["annotations"].emplace_object()["nsctl/receipt"] = boost::json::serialize(stored);
  const boost::json::object about{{"apiVersion", "v1"},
                                  {"kind", "Namespace"},
                                  {"name", receipt.ns.name},
                                  {"uid", receipt.ns.uid}};
  boost::json::object event{{"apiVersion", "v1"},
                            {"kind", "Event"},
                            {"metadata", metadata},
                            {"involvedObject", about},
                            {"type", "Normal"},
                            {"reason", kReceiptReason},
                            {"message", text::Abbreviate(Describe(receipt), 1000)},
                            {"firstTimestamp", time},
                            {"lastTimestamp", time},
                            {"count", 1}};
  event["source"].emplace_object()["component"] = kube::kFieldManager;
  return {.request = {.method = Method::kPost,
                      .target = kReceiptEvents,
                      .body = boost::json::serialize(event)},
          .verb = "create"};
}

kube::ListQuery ReceiptEventsQuery() {
  return {.path = kReceiptEvents,
          .metadata_only = false,
          .field_selector = std::string("reason=") + kReceiptReason};
}

std::optional<Receipt> ReceiptIn(const kube::Json& event) {
  const kube::Json stored =
      kube::ParseJson(kube::TextAt(event, "/metadata/annotations/nsctl~1receipt"));
  const kube::Json* version = kube::Find(stored, "/version");
  if (version == nullptr || *version != kReceiptVersion) return std::nullopt;
  Receipt receipt{.ns = {kube::TextAt(event, "/involvedObject/name"),
                         kube::TextAt(event, "/involvedObject/uid")},
                  .outcome = kube::TextAt(stored, "/outcome") == NameOf(Outcome::kFinalized)
                                 ? Outcome::kFinalized
                                 : Outcome::kGone,
                  .holder = {kube::TextAt(stored, "/type"), kube::TextAt(stored, "/name"),
                             kube::TextAt(stored, "/finalizer")},
                  .held_for = MillisecondsAt(stored, "/held_ms")};
  for (const Stage stage : Enumerators<Stage>()) {
    receipt.stages[stage] = MillisecondsAt(stored, "/stage_ms/" + std::string(NameOf(stage)));
  }
  for (const kube::Json& step : kube::ItemsAt(stored, "/failed_steps")) {
    receipt.failed_steps.push_back(
        {kube::TextAt(step, "/finalizer"),
         static_cast<int>(NumberAt(step, "/count", std::numeric_limits<int>::max())),
         kube::TextAt(step, "/last_error")});
  }
  return receipt;
}

}  // namespace nsctl::controller
