#include "controller/write/purge.h"

#include <list>

#include "controller/write/delete_calls.h"
#include "kube/fence.h"
#include "kube/list.h"

namespace nsctl::controller {
namespace {

using policy::DeleteMethod;

// Stops a blanket refusal from costing one request for each object.
constexpr int kMaxRefusals = 100;

// Works in stages, each of which walks the collection page by page unless one
// request will do: by deletecollection; one by one if that is unsafe, missing or
// refused; and last the release of built-in finalizers.
class Purge {
 public:
  Purge(Services& services, NamespaceRecord& ns, PurgeOrder order, Handle turn,
        Done<absl::Status> done)
      : services_(services),
        config_(services.context.config),
        ns_(ns),
        order_(std::move(order)),
        method_(ChooseMethod(*order_.type, order_.facts)),
        done_(std::move(done)),
        first_turn_(std::move(turn)) {}

  void Start() {
    if (method_ == DeleteMethod::kPages) return Walk(Stage::kCollection);
    if (method_ == DeleteMethod::kCollection) return SubmitCollection("");
    if (!order_.listed) return Walk(Stage::kEach);
    stage_ = Stage::kEach;
    for (const policy::ObjectId& object : order_.listed->objects) {
      SubmitDelete(object, order_.listed->at);
    }
  }

 private:
  enum class Stage { kCollection, kEach, kRelease };

  struct Write {
    Handle turn;
    bool sent = false;
    Handle request;
  };

  Priority priority() const {
    const Lane lane =
        ChooseLane(stage_ == Stage::kCollection ? method_ : DeleteMethod::kEach, order_.facts);
    // Large collections take turns page by page, so that none waits for the whole of another.
    return {lane, lane == Lane::kBulk ? std::nullopt : std::optional(order_.work_began)};
  }

  // Deleting many objects in one request is slow on a healthy server too.
  bool RequestsAreLarge() const {
    return stage_ == Stage::kCollection && order_.facts.objects > config_.sweep.objects_per_request;
  }

  void Walk(Stage stage) {
    stage_ = stage;
    order_.may_be_stale = false;
    next_page_ = "";
    Advance();
  }

  void Advance() {
    if (listing_) return;
    // Pages overlap only while each has found a turn.
    const bool may_overlap = stage_ == Stage::kCollection && config_.sweep.split_collections &&
                             !writes_.empty() && writes_.back().sent;
    if (next_page_ && (writes_.empty() || may_overlap)) return ListNextPage();
    if (!writes_.empty()) return;
    if (!handing_back_ && stage_ == Stage::kCollection && refused_ && order_.type->can_list) {
      error_ = absl::OkStatus();
      return Walk(Stage::kEach);
    }
    if (!handing_back_ && stage_ != Stage::kRelease && order_.release) return Walk(Stage::kRelease);
    done_(error_);
  }

  void ListNextPage() {
    listing_ = true;
    const std::string token = *next_page_;
    const bool one_page = !order_.field_selector.empty();
    list_ = kube::ListPage(
        services_.context.client,
        {.path = order_.type->CollectionPath(ns_.ref.name),
         .field_selector = order_.field_selector,
         .limit = stage_ == Stage::kCollection || one_page ? order_.facts.page_size : 0,
         .continue_token = token,
         .priority = priority()},
        [this](const kube::ObjectMeta& object, std::string_view) {
          if (!policy::IsHeld(object, config_.test_cluster)) page_.push_back(object);
        },
        [this, token, one_page](absl::StatusOr<kube::PageInfo> page) {
          listing_ = false;
          const auto objects = std::exchange(page_, {});
          error_.Update(page.status());
          const bool wanted = page.ok() && next_page_;
          next_page_.reset();
          if (wanted) SubmitPage(token, objects);
          if (wanted && !one_page && !page->continue_token.empty() &&
              page->continue_token != token) {
            next_page_ = page->continue_token;
          }
          Advance();
        });
  }

  void SubmitPage(const std::string& token, const std::vector<kube::ObjectMeta>& objects) {
    // The list's token makes this delete the very page that was listed.
    if (stage_ == Stage::kCollection) return objects.empty() ? void() : SubmitCollection(token);
    if (!objects.empty() && order_.type->aggregated && order_.type->can_delete_collection &&
        order_.facts.name_may_change_hands && !refused_ &&
        !std::exchange(checked_for_shared_, true)) {
      return CheckForShared(objects);
    }
    order_.facts.objects = std::max(order_.facts.objects.value_or(0), std::ssize(objects));
    const TimePoint now = services_.context.clock.Now();
    for (const kube::ObjectMeta& object : objects) {
      if (stage_ == Stage::kEach) {
        SubmitDelete({object.name, object.uid}, now);
      } else if (object.terminating &&
                 std::ranges::any_of(object.finalizers, policy::IsBuiltInFinalizer)) {
        Submit(ReleaseObjectCall(*order_.type, ns_.ref.name, object), {.listed_at = now});
      }
    }
  }

  // Some aggregated servers show global objects in every namespace, as its own. Those
  // are not ours to name in a delete; only a deletecollection hides them.
  void CheckForShared(const std::vector<kube::ObjectMeta>& objects) {
    listing_ = true;
    const auto shared = std::make_shared<bool>(false);
    list_ = kube::ListPage(
        services_.context.client,
        {.path = order_.type->CollectionPath("default"), .priority = priority()},
        [shared, objects](const kube::ObjectMeta& elsewhere, std::string_view) {
          *shared =
              *shared || std::ranges::count(objects, elsewhere.uid, &kube::ObjectMeta::uid) > 0;
        },
        [this, shared, objects](const absl::StatusOr<kube::PageInfo>& page) {
          listing_ = false;
          if (page.ok() && !*shared) {
            SubmitPage("", objects);
          } else if (*shared) {
            next_page_.reset();
            SubmitCollection("");
          } else {
            next_page_.reset();
            // Passing trouble, so that the last attempt comes.
            error_.Update(absl::UnavailableError(page.status().message()));
          }
          Advance();
        });
  }

  void SubmitCollection(const std::string& token) {
    kube::Call call = DeleteCollectionCall(*order_.type, ns_.ref.name, config_.test_cluster,
                                           /*marked=*/config_.guard_reused_names);
    // Some aggregated servers act only on a deletecollection with no options.
    if (!order_.type->aggregated) {
      std::string& target = call.request.target;
      if (order_.may_be_stale) kube::AddQuery(target, "resourceVersion", "0");
      kube::AddQuery(target, "fieldSelector", order_.field_selector);
      kube::AddQuery(target, "limit", std::to_string(order_.facts.page_size));
      kube::AddQuery(target, "continue", token);
    }
    Submit(std::move(call), {.recent = true});
  }

  void SubmitDelete(const policy::ObjectId& object, TimePoint listed_at) {
    // An aggregated server may ignore the precondition.
    const bool unguarded =
        object.uid.empty() || (order_.type->aggregated && !services_.identity.too_slow());
    Submit(DeleteObjectCall(*order_.type, ns_.ref.name, object, config_.test_cluster),
           {.listed_at = listed_at, .recent = unguarded});
  }

  void Submit(kube::Call call, IdentityCheck::Need need) {
    call.priority = priority();
    call.request.as_user = services_.stock_identity.user();
    call.expected_slow = order_.facts.stalled || RequestsAreLarge();
    call.gate = [this, identity = services_.identity.GateFor(ns_, need, call.priority.lane)](
                    kube::Verdict verdict) {
      if (IsOutdated()) return kube::Withhold(services_.context.clock, std::move(verdict));
      const bool by_name = method_ != DeleteMethod::kEach && !order_.facts.name_may_change_hands;
      const TimePoint cleared_until = by_name ? services_.guard.Rely() : TimePoint::max();
      return identity(
          [verdict = std::move(verdict), cleared_until](absl::StatusOr<TimePoint> until) {
            if (until.ok()) until = std::min(*until, cleared_until);
            verdict(std::move(until));
          });
    };
    const auto write = writes_.emplace(writes_.end());
    if (std::optional<Handle> turn = std::exchange(first_turn_, std::nullopt)) {
      write->turn = *std::move(turn);
      return Send(write, std::move(call));
    }
    const Priority in_line = call.priority;
    write->turn =
        services_.scheduler.Claim(ns_, in_line, [this, write, call = std::move(call)]() mutable {
          Send(write, std::move(call));
          Advance();
        });
  }

  void Send(std::list<Write>::iterator write, kube::Call call) {
    write->sent = true;
    write->request =
        services_.context.client.Send(std::move(call), [this, write](const kube::Reply& reply) {
          writes_.erase(write);
          if (absl::IsCancelled(reply.status)) {
            handing_back_ = true;
            SendNoMore();
          } else {
            OnWritten(reply);
          }
          Advance();
        });
  }

  void OnWritten(const kube::Reply& reply) {
    const absl::Status& status = reply.status;
    if (!RequestsAreLarge()) {
      services_.stalls.Record(order_.type->Name(), ns_.ref.name, reply.latency,
                              services_.context.clock.Now());
    }
    if (status.ok()) return;
    // More requests do not help a server that is away or overloaded.
    const bool server_trouble =
        reply.head.status == 0 || absl::IsUnavailable(status) || absl::IsResourceExhausted(status);
    if (stage_ == Stage::kCollection) {
      refused_ = refused_ || (!server_trouble && !absl::IsDeadlineExceeded(status));
    } else if (absl::IsNotFound(status) || absl::IsAborted(status)) {
      return;
    }
    // In the conditions, the fence's own refusal would open it. Deletes by UID pass it anyway.
    if (!order_.type->can_list || !kube::IsRefusalByFence(status)) error_.Update(status);
    if (stage_ == Stage::kCollection || server_trouble || ++refusals_ >= kMaxRefusals) {
      SendNoMore();
    }
  }

  // Whether the lane or the method was chosen on facts that no longer hold.
  bool IsOutdated() const {
    if (!order_.facts.stalled && services_.stalls.StalledLately(order_.type->Name(), ns_.ref.name,
                                                                services_.context.clock.Now())) {
      return true;
    }
    policy::CollectionFacts now = order_.facts;
    now.name_may_change_hands = services_.NameMayChangeHands(ns_);
    if (now.name_may_change_hands == order_.facts.name_may_change_hands) return false;
    // Going on one by one is safe, so only a large collection is worth another start.
    return ChooseMethod(*order_.type, now) != method_ &&
           (now.name_may_change_hands || now.objects > policy::Tally::kMaxNamed);
  }

  void SendNoMore() {
    next_page_.reset();
    std::erase_if(writes_, [](const Write& write) { return !write.sent; });
  }

  Services& services_;
  const ControllerConfig& config_;
  NamespaceRecord& ns_;
  PurgeOrder order_;
  const DeleteMethod method_;
  Done<absl::Status> done_;

  std::optional<Handle> first_turn_;
  Stage stage_ = Stage::kCollection;
  // The continue token of the page to list next, while there is one.
  std::optional<std::string> next_page_;
  bool listing_ = false;
  std::vector<kube::ObjectMeta> page_;
  bool checked_for_shared_ = false;
  bool refused_ = false;
  bool handing_back_ = false;
  int refusals_ = 0;
  absl::Status error_;
  Handle list_;
  std::list<Write> writes_;
};

}  // namespace

Handle RunPurge(Services& services, NamespaceRecord& ns, PurgeOrder order, Handle turn,
                Done<absl::Status> done) {
  NSCTL_INVARIANT(!order.listed || !order.listed->objects.empty());
  return Launch<Purge>(services, ns, std::move(order), std::move(turn), std::move(done));
}

}  // namespace nsctl::controller
