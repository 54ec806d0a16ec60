#include "controller/namespace_writer.h"

#include <boost/json/serialize.hpp>

#include "base/duration.h"
#include "kube/json_fields.h"

namespace nsctl::core {
namespace {

namespace json = boost::json;
using kube::ItemsAt;
using kube::TextAt;

constexpr int kMaxConflicts = 5;

json::object& ObjectAt(json::object& parent, const char* key) {
  json::value& value = parent[key];
  return value.is_object() ? value.get_object() : value.emplace_object();
}

json::array& ArrayAt(json::object& parent, const char* key) {
  json::value& value = parent[key];
  return value.is_array() ? value.get_array() : value.emplace_array();
}

std::size_t HashOf(const Conditions& conditions) {
  std::string all;
  for (const Condition& condition : conditions)
    all.append(condition.reason).append(condition.message);
  return std::hash<std::string>()(all);
}

class NamespaceWriter {
 public:
  NamespaceWriter(Context& context, Job& job, Conditions conditions, bool finalize, Lane lane,
                  std::function<void(absl::StatusOr<Written>)> done)
      : context_(context),
        job_(job),
        conditions_(std::move(conditions)),
        finalize_(finalize),
        lane_(lane),
        done_(std::move(done)) {}

  void Start() {
    if (job_.object.json().empty()) return Read();
    activity_ =
        context_.clock.Schedule(Duration::zero(), [this, text = job_.object.json()] { Act(text); });
  }

 private:
  void Read() {
    Send({.request = {.target = kube::NamespacePath(job_.ref.name)}},
         [this](const std::string& text) { Act(text); });
  }

  void Put(const char* subresource, const json::value& object,
           std::function<void(const std::string&)> next) {
    Send({.request = {.method = Method::kPut,
                      .target = kube::NamespacePath(job_.ref.name) + subresource,
                      .body = serialize(object)},
          .verb = "update"},
         std::move(next));
  }

  void Send(kube::Call call, std::function<void(const std::string&)> next) {
    call.lane = lane_;
    activity_ =
        context_.client.Send(std::move(call), [this, next = std::move(next)](kube::Reply reply) {
          if (reply.status.ok()) return next(reply.body);
          job_.object.Forget();
          if (kube::SaysObjectIsGone(reply)) return Complete(done_, Written::kNamespaceGone);
          if (absl::IsAborted(reply.status) && ++conflicts_ <= kMaxConflicts) return Read();
          Complete(done_, reply.status);
        });
  }

  void Act(const std::string& text) {
    json::value object = kube::ParseJson(text);
    if (TextAt(object, "/metadata/uid").empty() ||
        TextAt(object, "/metadata/resourceVersion").empty()) {
      job_.object.Forget();
      return Complete(done_, absl::DataLossError("the reply is not a namespace"));
    }
    if (TextAt(object, "/metadata/uid") != job_.ref.uid)
      return Complete(done_, Written::kNamespaceGone);
    // The items of a list come without these.
    object.get_object().emplace("kind", "Namespace");
    object.get_object().emplace("apiVersion", "v1");

    json::array foreign;
    for (const json::value& name : ArrayAt(ObjectAt(object.get_object(), "spec"), "finalizers")) {
      if (name != kube::kOurFinalizer) foreign.push_back(name);
    }
    const bool waits =
        !finalize_ || !foreign.empty() || !ItemsAt(object, "/metadata/finalizers").empty();
    if (waits && !status_written_ && MergeConditions(ObjectAt(object.get_object(), "status"))) {
      return Put("/status", object, [this](const std::string& written) {
        status_written_ = true;
        job_.conditions_hash = HashOf(conditions_);
        Act(written);
      });
    }
    if (!finalize_ || foreign.size() == ItemsAt(object, "/spec/finalizers").size()) {
      if (status_written_) job_.object.Remember(text);
      return Complete(done_, Written::kDone);
    }
    ObjectAt(object.get_object(), "spec")["finalizers"] = std::move(foreign);
    Put("/finalize", object, [this](const std::string&) { Complete(done_, Written::kDone); });
  }

  // Returns whether there is something to write. Wording that another
  // controller has put over ours stays until we have news, or the two of us
  // would rewrite each other forever.
  bool MergeConditions(json::object& status) {
    const bool news = job_.conditions_hash != HashOf(conditions_);
    bool changed = false;
    json::array& stored = ArrayAt(status, "conditions");
    for (const Condition& wanted : conditions_) {
      auto* found = std::ranges::find_if(
          stored, [&](const json::value& other) { return TextAt(other, "/type") == wanted.type; });
      if (found == stored.end()) {
        found = &stored.emplace_back(json::object{{"type", wanted.type}});
      } else if (!news) {
        continue;
      }
      const json::value before = *found;
      json::object& condition = found->get_object();
      if (TextAt(before, "/status") != wanted.status) {
        condition["lastTransitionTime"] = text::FormatTimestamp(context_.clock.WallNow());
      }
      condition["status"] = wanted.status;
      condition["reason"] = wanted.reason;
      condition["message"] = wanted.message;
      changed = changed || before != *found;
    }
    if (changed) status["phase"] = "Terminating";
    return changed;
  }

  Context& context_;
  Job& job_;
  Conditions conditions_;
  bool finalize_;
  Lane lane_;
  std::function<void(absl::StatusOr<Written>)> done_;
  int conflicts_ = 0;
  bool status_written_ = false;
  Handle activity_;
};

}  // namespace

Handle WriteNamespace(Context& context, Job& job, Conditions conditions, bool finalize, Lane lane,
                      std::function<void(absl::StatusOr<Written>)> done) {
  return Launch<NamespaceWriter>(context, job, std::move(conditions), finalize, lane,
                                 std::move(done));
}

}  // namespace nsctl::core
