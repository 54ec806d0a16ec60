#include "controller/write/namespace_writer.h"

#include <boost/json/serialize.hpp>

#include "base/duration.h"
#include "kube/fence.h"
#include "kube/json_fields.h"

namespace nsctl::controller {
namespace {

namespace json = boost::json;
using kube::ItemsAt;
using kube::TextAt;
using policy::Condition;
using policy::Conditions;

constexpr int kMaxConflicts = 5;

json::object& ObjectAt(json::object& parent, const char* key) {
  json::value& value = parent[key];
  return value.is_object() ? value.get_object() : value.emplace_object();
}

json::array& ArrayAt(json::object& parent, const char* key) {
  json::value& value = parent[key];
  return value.is_array() ? value.get_array() : value.emplace_array();
}

json::value* FindCondition(json::array& conditions, std::string_view type) {
  return std::ranges::find(conditions, type,
                           [](const auto& each) { return TextAt(each, "/type"); });
}

std::size_t HashOf(const Conditions& conditions) {
  std::string all;
  for (const Condition& condition : conditions)
    all.append(condition.reason).append(condition.message);
  return std::hash<std::string>()(all);
}

// Returns whether it removed any.
bool RemoveIf(json::array& names, const std::function<bool(std::string_view)>& unwanted) {
  auto* const end = std::remove_if(names.begin(), names.end(), [&](const json::value& name) {
    return unwanted(TextAt(name, ""));
  });
  const bool any = end != names.end();
  names.erase(end, names.end());
  return any;
}

class NamespaceWriter {
 public:
  NamespaceWriter(Services& services, NamespaceRecord& ns, NamespaceWrite write,
                  Done<absl::StatusOr<Written>> done)
      : services_(services), ns_(ns), write_(std::move(write)), done_(std::move(done)) {}

  void Start() {
    turn_ = services_.scheduler.Claim(ns_, write_.priority, [this] {
      ns_.object.json().empty() ? Read() : Act(std::string(ns_.object.json()));
    });
  }

 private:
  using Next = std::function<void(const std::string&)>;

  void Read() {
    Send({.request = {.target = kube::NamespacePath(ns_.ref.name)}},
         [this](const std::string& text) { Act(text); });
  }

  kube::Call Put(const char* subresource, const json::value& object) const {
    kube::Call call{.request = {.method = Method::kPut,
                                .target = kube::NamespacePath(ns_.ref.name) + subresource,
                                .body = serialize(object),
                                .as_user = services_.stock_identity.user()},
                    .verb = "update"};
    kube::AddQuery(call.request.target, "fieldManager", kube::kFieldManager);
    return call;
  }

  void Send(kube::Call call, Next next) {
    call.priority = write_.priority;
    const bool finalizes = call.gate != nullptr;
    request_ = services_.context.client.Send(
        std::move(call), [this, finalizes, next = std::move(next)](const kube::Reply& reply) {
          if (reply.status.ok()) return next(reply.body);
          if (absl::IsCancelled(reply.status)) return done_(reply.status);
          ns_.object.Forget();
          if (finalizes && reply.head.status / 100 == 4) --ns_.finalizes_sent;
          if (kube::SaysObjectIsGone(reply)) return done_(Written::kNamespaceGone);
          if (absl::IsAborted(reply.status) && ++conflicts_ <= kMaxConflicts) return Read();
          done_(reply.status);
        });
  }

  void Act(const std::string& text) {
    json::value object = kube::ParseJson(text);
    if (TextAt(object, "/metadata/uid").empty() ||
        TextAt(object, "/metadata/resourceVersion").empty()) {
      ns_.object.Forget();
      return done_(absl::DataLossError("the reply is not a namespace"));
    }
    if (TextAt(object, "/metadata/uid") != ns_.ref.uid) return done_(Written::kNamespaceGone);
    ns_.fence_opened = ns_.fence_opened || kube::OpensFence(text);
    // The items of a list come without these.
    object.get_object().emplace("kind", "Namespace");
    object.get_object().emplace("apiVersion", "v1");

    json::value finalized = object;
    if (!RemoveOurFinalizers(finalized.get_object())) return done_(Written::kNamespaceGone);
    const bool stays = !write_.finalize_gate || !ItemsAt(finalized, "/spec/finalizers").empty() ||
                       !ItemsAt(finalized, "/metadata/finalizers").empty();
    if ((stays || write_.standing) && !status_written_ &&
        MergeConditions(ObjectAt(object.get_object(), "status"))) {
      return Send(Put("/status", object), [this](const std::string& written) {
        status_written_ = true;
        ns_.conditions_hash = HashOf(write_.conditions);
        Act(written);
      });
    }
    if (!write_.finalize_gate) return done_(Written::kDone);
    kube::Call call = Put("/finalize", finalized);
    call.gate = [this](const kube::Verdict& verdict) {
      return write_.finalize_gate([this, verdict](absl::StatusOr<TimePoint> until) {
        if (until.ok()) ++ns_.finalizes_sent;
        verdict(std::move(until));
      });
    };
    Send(std::move(call), [this](const std::string&) { done_(Written::kDone); });
  }

  // False if someone else has finalized it.
  bool RemoveOurFinalizers(json::object& ns) const {
    json::object& metadata = ObjectAt(ns, "metadata");
    // No garbage collector runs there to end a deletion in the foreground.
    if (services_.context.config.test_cluster && metadata.contains("finalizers")) {
      RemoveIf(ArrayAt(metadata, "finalizers"), policy::IsBuiltInFinalizer);
    }
    return RemoveIf(ArrayAt(ObjectAt(ns, "spec"), "finalizers"),
                    [](std::string_view name) { return name == kube::kOurFinalizer; });
  }

  // Returns whether there is something to write.
  bool MergeConditions(json::object& status) {
    json::array& stored = ArrayAt(status, "conditions");
    const json::array before = stored;
    const bool news = ns_.conditions_hash != HashOf(write_.conditions);
    for (const Condition& wanted : write_.conditions) {
      if (news || FindCondition(stored, wanted.type) == stored.end()) Set(stored, wanted);
    }
    // Another nsctl's word that it is about to finalize is never taken back.
    auto* const standing = FindCondition(stored, policy::kLeftToStockCondition);
    if (standing == stored.end() || TextAt(*standing, "/status") == "True") {
      if (write_.standing) {
        Set(stored, *write_.standing);
      } else if (standing != stored.end()) {
        stored.erase(standing);
      }
    }
    const bool changed = stored != before;
    if (changed) status["phase"] = "Terminating";
    return changed;
  }

  void Set(json::array& stored, const Condition& wanted) const {
    auto* found = FindCondition(stored, wanted.type);
    if (found == stored.end()) found = &stored.emplace_back(json::object{{"type", wanted.type}});
    const bool flips = TextAt(*found, "/status") != wanted.status;
    json::object& condition = found->get_object();
    if (flips) {
      condition["lastTransitionTime"] = text::FormatTimestamp(services_.context.clock.WallNow());
    }
    condition["status"] = wanted.status;
    condition["reason"] = wanted.reason;
    condition["message"] = wanted.message;
  }

  Services& services_;
  NamespaceRecord& ns_;
  const NamespaceWrite write_;
  Done<absl::StatusOr<Written>> done_;
  int conflicts_ = 0;
  bool status_written_ = false;
  Handle turn_;
  Handle request_;
};

}  // namespace

Handle WriteNamespace(Services& services, NamespaceRecord& ns, NamespaceWrite write,
                      Done<absl::StatusOr<Written>> done) {
  return Launch<NamespaceWriter>(services, ns, std::move(write), std::move(done));
}

}  // namespace nsctl::controller
