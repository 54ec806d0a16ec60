#include "engine/finalize/finalizer.h"

#include <boost/json/serialize.hpp>

#include "kube/json_fields.h"
#include "kube/reader.h"
#include "nsctl/text.h"
#include "policy/fence.h"

namespace nsctl::controller {
namespace {

using kube::ItemsAt;
using kube::Json;
using kube::TextAt;
using policy::Grounds;

constexpr int kMaxConflicts = 5;

class NamespaceWriter {
 public:
  NamespaceWriter(Services& services, const NamespaceRecord& ns, NamespaceWrite write,
                  Done<WriteResult> done)
      : services_(services),
        context_(services.context),
        ns_(ns),
        write_(std::move(write)),
        done_(std::move(done)) {
    write_.priority.key = ns.writer.key();
  }

  void Start() {
    if (services_.winding_down) return End(Outcome::kFailed, absl::CancelledError());
    if (!write_.proof) return AwaitSlot();
    activity_ = services_.guard.AwaitCheck(ns_.first_seen + context_.config.hold,
                                           [this] { CheckGrounds(); });
  }

 private:
  using Outcome = WriteResult::Outcome;
  using Next = std::function<void(const std::string&)>;

  void End(Outcome outcome, absl::Status error = {}) {
    result_.outcome = outcome;
    result_.may_have_finalized = finalizes_in_doubt_ > 0;
    result_.error = std::move(error);
    done_(std::move(result_));
  }

  void CheckGrounds() {
    const Grounds grounds = services_.guard.GroundsOf(ns_);
    if (!MayFinalize(grounds)) return End(Outcome::kNoGrounds);
    grounds_ = grounds;
    const Duration too_early =
        ns_.first_seen + policy::kEarliestFencedFinalize - context_.clock.Now();
    if (grounds_ == Grounds::kFenced && too_early > Duration::zero()) {
      activity_ = context_.clock.Schedule(too_early, [this] { Start(); });
    } else if (services_.discovery.CoveredUntil(*write_.proof) > context_.clock.Now()) {
      AwaitSlot();
    } else {
      activity_ = services_.discovery.Get(
          write_.proof->ended, [this](const absl::StatusOr<SnapshotRef>& now) {
            now.ok() && write_.proof->Covers(**now) ? AwaitSlot() : End(Outcome::kNeedsFullPass);
          });
    }
  }

  // The last moment at which the finalize may leave, if it still may.
  std::optional<TimePoint> Permit() {
    if (services_.winding_down) return std::nullopt;
    const TimePoint covered_until = services_.discovery.CoveredUntil(*write_.proof);
    if (services_.guard.GroundsOf(ns_) != grounds_ || covered_until <= context_.clock.Now()) {
      return std::nullopt;
    }
    return std::min(covered_until, services_.guard.Rely());
  }

  void AwaitSlot() {
    activity_ = context_.limiter.AwaitSlot(write_.priority, [this] {
      if (write_.proof && !Permit()) return Start();
      ns_.object.json().empty() || result_.object_is_stale ? Read() : Act(ns_.object.json());
    });
  }

  void Read() {
    Send({.request = {.target = kube::NamespacePath(ns_.ref.name)}},
         [this](const std::string& text) { Act(text); });
  }

  void Act(const std::string& text) {
    Json object = kube::ParseJson(text);
    if (TextAt(object, "/metadata/uid").empty() ||
        TextAt(object, "/metadata/resourceVersion").empty()) {
      result_.object_is_stale = true;
      return End(Outcome::kFailed, absl::DataLossError("the reply is not a namespace"));
    }
    // The items of a list come without these.
    object.get_object().emplace("kind", "Namespace");
    object.get_object().emplace("apiVersion", "v1");
    const kube::NamespaceState state = kube::Reader().Namespace(text);
    if (!services_.selector.Matches(state.labels)) {
      return End(Outcome::kLeftSelector);
    }
    Json finalized = object;
    if (TextAt(object, "/metadata/uid") != ns_.ref.uid ||
        !policy::RemoveKubernetesFinalizer(finalized.get_object(), context_.config.test_cluster)) {
      return End(Outcome::kGone);
    }
    result_.fence_opened = result_.fence_opened || policy::OpensFence(state);
    if (result_.fence_opened && grounds_ == Grounds::kFenced) return End(Outcome::kNoGrounds);

    if (grounds_ == Grounds::kNoStock) {
      write_.edit.standing = {policy::kLeftToStockCondition, "False", "NoStockController",
                              "nsctl finalizes it, having found no stock controller"};
    }
    const bool is_worth_writing = !write_.proof || write_.edit.standing ||
                                  !ItemsAt(finalized, "/spec/finalizers").empty() ||
                                  !ItemsAt(finalized, "/metadata/finalizers").empty();
    if (is_worth_writing && !status_written_ &&
        MergeConditions(object.get_object(), write_.edit,
                        text::FormatTimestamp(context_.clock.WallNow()))) {
      return Send(Put("/status", object), [this](const std::string& written) {
        status_written_ = true;
        Act(written);
      });
    }
    if (!write_.proof) return End(Outcome::kDone);
    kube::Call call = Put("/finalize", finalized);
    call.gate = [this](const kube::Verdict& verdict) {
      const std::optional<TimePoint> until = Permit();
      if (!until) return kube::Withhold(context_.clock, verdict);
      write_.on_finalizing();
      ++finalizes_in_doubt_;
      verdict(*until);
      return Handle();
    };
    Send(std::move(call), [this](const std::string&) { End(Outcome::kDone); });
  }

  kube::Call Put(const char* subresource, const Json& object) const {
    kube::Call call{.request = {.method = Method::kPut,
                                .target = kube::NamespacePath(ns_.ref.name) + subresource,
                                .body = serialize(object),
                                .as_user = services_.impersonator.user()},
                    .verb = "update"};
    kube::AddQuery(call.request.target, "fieldManager", kube::kFieldManager);
    return call;
  }

  void Send(kube::Call call, Next next) {
    call.priority = write_.priority;
    const bool finalizes = call.gate != nullptr;
    activity_ = context_.client.Send(
        std::move(call), [this, finalizes, next = std::move(next)](const kube::Reply& reply) {
          if (reply.status.ok()) return next(reply.body);
          if (absl::IsCancelled(reply.status)) return Start();
          result_.object_is_stale = true;
          if (finalizes && reply.head.status / 100 == 4) --finalizes_in_doubt_;
          if (kube::SaysObjectIsGone(reply)) return End(Outcome::kGone);
          const bool may_repeat = absl::IsAborted(reply.status) && !services_.winding_down;
          if (may_repeat && ++conflicts_ <= kMaxConflicts) return Read();
          End(Outcome::kFailed, reply.status);
        });
  }

  Services& services_;
  Context& context_;
  const NamespaceRecord& ns_;
  NamespaceWrite write_;
  Done<WriteResult> done_;
  Grounds grounds_ = Grounds::kNone;
  int conflicts_ = 0;
  int finalizes_in_doubt_ = 0;
  bool status_written_ = false;
  WriteResult result_;
  Handle activity_;
};

}  // namespace

Handle WriteNamespace(Services& services, const NamespaceRecord& ns, NamespaceWrite write,
                      Done<WriteResult> done) {
  return Launch<NamespaceWriter>(services, ns, std::move(write), std::move(done));
}

}  // namespace nsctl::controller
