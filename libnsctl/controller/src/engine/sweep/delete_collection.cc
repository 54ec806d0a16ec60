#include "engine/sweep/delete_collection.h"

#include <list>

#include "engine/sweep/delete_calls.h"
#include "kube/list.h"
#include "policy/fence.h"

namespace nsctl::controller {
namespace {

using policy::DeleteMethod;

// Stops a blanket refusal from costing one request for each object.
constexpr int kMaxRefusals = 100;

// Works in stages, each of which walks the collection page by page unless one
// request will do: by deletecollection; one by one if that is unsafe, missing or
// refused; and last the release of built-in finalizers.
class CollectionDeleter {
 public:
  CollectionDeleter(Services& services, const NamespaceRecord& ns, DeleteCollectionParams params,
                    Done<absl::Status> done)
      : services_(services),
        config_(services.context.config),
        ns_(ns),
        params_(std::move(params)),
        done_(std::move(done)) {}

  void Start() {
    if (plan_.method == DeleteMethod::kPages) {
      KeepRelying();
      Walk(Stage::kByCollection);
    } else if (plan_.method == DeleteMethod::kCollection) {
      SubmitCollection("");
    } else if (!params_.listed) {
      Walk(Stage::kOneByOne);
    } else {
      stage_ = Stage::kOneByOne;
      for (const policy::ObjectId& object : params_.listed->objects)
        SubmitDelete(object, params_.listed->at);
    }
    begun_ = true;
  }

 private:
  using Stage = policy::CollectionStage;
  // Whether an aggregated server shows these objects in other namespaces too.
  enum class Sharing { kUnknown, kOwn, kShared };

  struct Write {
    bool sent = false;
    Handle request;
  };

  // The first request takes the place in line that was waited for. After that, large collections
  // take turns page by page, so that none waits for the whole of another.
  Priority priority(bool is_write) const {
    const bool goes_last = begun_ && plan_.lane == Lane::kBulk;
    return {plan_.lane, goes_last ? std::nullopt : std::optional(params_.work_began),
            is_write || !begun_ ? ns_.writer.key() : kube::QueueKey()};
  }

  // A page may take longer than a check of the fence stays valid. Without a valid check, all the
  // remaining objects would be deleted one by one.
  void KeepRelying() {
    reliance_ = services_.context.clock.Schedule(std::chrono::seconds(1), [this] {
      services_.guard.Rely();
      KeepRelying();
    });
  }

  bool CanGoOneByOne() const { return params_.type->can_list && sharing_ != Sharing::kShared; }

  void Walk(Stage stage) {
    stage_ = stage;
    if (stage != Stage::kByCollection) plan_ = OneByOne(plan_);
    params_.may_be_stale = false;
    next_page_ = "";
    Advance();
  }

  void Advance() {
    if (list_) return;
    if (begun_ && next_page_ && !params_.goes_on()) next_page_.reset();
    // Pages overlap only while each has found a slot.
    const bool may_overlap = stage_ == Stage::kByCollection && config_.sweep.split_collections &&
                             !writes_.empty() && writes_.back().sent;
    if (next_page_ && (writes_.empty() || may_overlap)) return ListNextPage();
    if (!writes_.empty()) return;
    const Stage next = StageAfter(stage_, CanGoOneByOne(), params_.release);
    if (next == Stage::kDone) return done_(error_);
    if (next == Stage::kOneByOne) error_ = absl::OkStatus();
    Walk(next);
  }

  void ListNextPage() {
    const std::string token = *next_page_;
    const bool selects = !params_.field_selector.empty();
    list_ = kube::ListPage(
        services_.context.client,
        {.path = params_.type->CollectionPath(ns_.ref.name),
         .field_selector = params_.field_selector,
         .limit = stage_ == Stage::kByCollection || selects ? plan_.page_size : 0,
         .continue_token = token,
         .priority = priority(/*is_write=*/false)},
        [this](const kube::ObjectMeta& object, std::string_view) {
          if (!policy::IsWaiting(object, ns_.haste)) page_.push_back(object);
        },
        [this, token](absl::StatusOr<kube::PageInfo> page) {
          list_.reset();
          const auto objects = std::exchange(page_, {});
          error_.Update(page.status());
          const bool wanted = page.ok() && next_page_;
          next_page_.reset();
          if (wanted) SubmitPage(token, objects);
          if (wanted && !page->continue_token.empty() && page->continue_token != token) {
            next_page_ = page->continue_token;
          }
          Advance();
        });
  }

  void SubmitPage(const std::string& token, const std::vector<kube::ObjectMeta>& objects) {
    // The list's token makes this delete the very page that was listed.
    if (stage_ == Stage::kByCollection) return objects.empty() ? void() : SubmitCollection(token);
    if (!objects.empty() && params_.type->aggregated && params_.type->can_delete_collection &&
        stage_ == Stage::kOneByOne && sharing_ == Sharing::kUnknown) {
      return CheckForShared(objects);
    }
    plan_ = OneByOne(plan_, std::ssize(objects));
    const TimePoint now = services_.context.clock.Now();
    for (const kube::ObjectMeta& object : objects) {
      if (stage_ == Stage::kOneByOne) {
        SubmitDelete({object.name, object.uid}, now);
      } else if (object.terminating &&
                 std::ranges::any_of(object.finalizers, policy::IsBuiltInFinalizer)) {
        Submit(ReleaseObjectCall(*params_.type, ns_.ref.name, object), {.listed_at = now});
      }
    }
  }

  // Some aggregated servers show global objects in every namespace, as its own. Those
  // are not ours to name in a delete; only a deletecollection hides them.
  void CheckForShared(const std::vector<kube::ObjectMeta>& objects) {
    list_ = kube::ListPage(
        services_.context.client,
        {.path = params_.type->CollectionPath("default"), .priority = priority(/*is_write=*/false)},
        [this, objects](const kube::ObjectMeta& elsewhere, std::string_view) {
          if (std::ranges::count(objects, elsewhere.uid, &kube::ObjectMeta::uid) > 0) {
            sharing_ = Sharing::kShared;
          }
        },
        [this, objects](const absl::StatusOr<kube::PageInfo>& page) {
          list_.reset();
          if (page.ok() && sharing_ == Sharing::kUnknown) {
            sharing_ = Sharing::kOwn;
            SubmitPage("", objects);
          } else if (sharing_ == Sharing::kShared) {
            next_page_.reset();
            stage_ = Stage::kByCollection;
            SubmitCollection("");
          } else {
            next_page_.reset();
            // Reported as a transient error, so that the pass goes on to its last attempt.
            error_.Update(absl::UnavailableError(page.status().message()));
          }
          Advance();
        });
  }

  void SubmitCollection(const std::string& token) {
    kube::Call call = DeleteCollectionCall(*params_.type, ns_.ref.name, ns_.haste,
                                           /*marked=*/config_.guard_reused_names);
    // Some aggregated servers act only on a deletecollection with no options.
    if (!params_.type->aggregated) {
      std::string& target = call.request.target;
      if (params_.may_be_stale) kube::AddQuery(target, "resourceVersion", "0");
      kube::AddQuery(target, "fieldSelector", params_.field_selector);
      kube::AddQuery(target, "limit", std::to_string(plan_.page_size));
      kube::AddQuery(target, "continue", token);
    }
    Submit(std::move(call), {.recent = true});
  }

  void SubmitDelete(const policy::ObjectId& object, TimePoint listed_at) {
    // An aggregated server may ignore the precondition.
    const bool unguarded =
        object.uid.empty() || (params_.type->aggregated && !services_.uid_check.too_slow());
    Submit(DeleteObjectCall(*params_.type, ns_.ref.name, object, ns_.haste),
           {.listed_at = listed_at, .recent = unguarded});
  }

  void Submit(kube::Call call, UidCheck::Need need) {
    const auto write = writes_.emplace(writes_.end());
    const bool by_collection = stage_ == Stage::kByCollection;
    call.priority = priority(/*is_write=*/true);
    const bool is_unlisted_page = !begun_ && !params_.field_selector.empty();
    call.request.as_user = services_.impersonator.user();
    call.resource = params_.type->Name();
    call.expected_slow = plan_.facts.stalled;
    call.gate = [this, write, identity = services_.uid_check.GateFor(ns_, need, plan_.lane)](
                    kube::Verdict verdict) {
      if (!std::exchange(write->sent, true)) Advance();
      if (IsOutdated(plan_, services_.Plan(ns_, *params_.type, plan_.facts))) {
        return kube::Withhold(services_.context.clock, std::move(verdict));
      }
      const bool by_name = plan_.method != DeleteMethod::kEach && !plan_.facts.name_may_be_reused;
      const TimePoint cleared_until = by_name ? services_.guard.Rely() : TimePoint::max();
      return identity(
          [verdict = std::move(verdict), cleared_until](absl::StatusOr<TimePoint> until) {
            if (until.ok()) until = std::min(*until, cleared_until);
            verdict(std::move(until));
          });
    };
    write->request = services_.context.client.Send(
        std::move(call), [this, write, is_unlisted_page, by_collection](const kube::Reply& reply) {
          writes_.erase(write);
          // A full page has more behind it.
          if (is_unlisted_page && reply.status.ok() && reply.items >= plan_.page_size)
            next_page_ = "";
          if (absl::IsCancelled(reply.status)) {
            stage_ = Stage::kOutdated;
            SendNoMore();
          } else {
            OnWritten(reply, by_collection);
          }
          Advance();
        });
  }

  void OnWritten(const kube::Reply& reply, bool by_collection) {
    const absl::Status& status = reply.status;
    // Deleting many objects in one request is slow on a healthy server too.
    if (!by_collection || plan_.facts.objects <= config_.sweep.objects_per_request) {
      services_.stalls.Record(params_.type->Name(), ns_.ref.name, reply.latency,
                              services_.context.clock.Now());
    }
    if (status.ok()) return params_.on_accepted(by_collection ? reply.items : 1);
    // More requests do not help a server that is away or overloaded.
    const bool server_trouble =
        reply.head.status == 0 || absl::IsUnavailable(status) || absl::IsResourceExhausted(status);
    if (!by_collection && (absl::IsNotFound(status) || absl::IsAborted(status))) return;
    if (stage_ == Stage::kByCollection && !server_trouble && !absl::IsDeadlineExceeded(status))
      stage_ = Stage::kRefused;
    // Recording the fence's own refusal in the conditions would open the fence (see
    // policy::OpensFence). Deletes by UID get through it anyway.
    if (!CanGoOneByOne() || !policy::IsRefusalByFence(status)) error_.Update(status);
    if (by_collection || server_trouble || ++refusals_ >= kMaxRefusals) {
      SendNoMore();
    }
  }

  void SendNoMore() {
    next_page_.reset();
    std::erase_if(writes_, [](const Write& write) { return !write.sent; });
  }

  Services& services_;
  const ControllerConfig& config_;
  const NamespaceRecord& ns_;
  DeleteCollectionParams params_;
  policy::CollectionPlan& plan_ = params_.plan;
  Done<absl::Status> done_;

  bool begun_ = false;
  Stage stage_ = Stage::kByCollection;
  // The continue token of the page to list next, while there is one.
  std::optional<std::string> next_page_;

  std::vector<kube::ObjectMeta> page_;
  Sharing sharing_ = Sharing::kUnknown;

  int refusals_ = 0;
  absl::Status error_;
  // The list that is in flight, if any.
  std::optional<Handle> list_;
  Handle reliance_;
  std::list<Write> writes_;
};

}  // namespace

Handle DeleteCollection(Services& services, const NamespaceRecord& ns,
                        DeleteCollectionParams params, Done<absl::Status> done) {
  NSCTL_INVARIANT(!params.listed || !params.listed->objects.empty());
  return Launch<CollectionDeleter>(services, ns, std::move(params), std::move(done));
}

}  // namespace nsctl::controller
