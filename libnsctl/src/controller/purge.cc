#include "controller/purge.h"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <list>

#include "controller/tally.h"
#include "kube/list.h"

namespace nsctl::core {
namespace {

// If pages this small time out, one object is to blame, and not their number.
constexpr int kSmallestPage = 8;
// Stops a blanket refusal from costing one request for each object.
constexpr int kMaxRefusals = 100;

bool IsBulk(const Context& context, const PurgeOrder& order) {
  return order.objects > context.config.sweep.objects_per_request;
}

kube::Call WriteCall(const PurgeOrder& order, Method method, std::string_view verb,
                     std::string target, const boost::json::object& body) {
  return {.request = {.method = method, .target = std::move(target), .body = serialize(body)},
          .verb = verb,
          .lane = order.lane,
          .bulk = order.quarantined,
          .gate = order.gate,
          .on_data = [](std::string_view) { return absl::OkStatus(); }};
}

boost::json::object DeleteOptions(const Context& context, const PurgeOrder& order) {
  boost::json::object options{
      {"kind", "DeleteOptions"}, {"apiVersion", "v1"}, {"propagationPolicy", "Background"}};
  if (context.config.test_cluster && order.type->IsPods()) options["gracePeriodSeconds"] = 0;
  return options;
}

// Works in stages, each of which walks the collection page by page unless one
// request will do: by deletecollection; one by one if that is missing or
// refused; and last the release of built-in finalizers.
class Purge {
 public:
  Purge(Context& context, Semaphore& permits, StallMemory& stalls, PurgeOrder order,
        std::function<void(absl::Status)> done)
      : context_(context),
        permits_(permits),
        stalls_(stalls),
        order_(std::move(order)),
        done_(std::move(done)) {}

  void Start() {
    const kube::ResourceType& type = *order_.type;
    if (order_.quarantined || order_.objects > context_.config.client.page_size) {
      order_.lane = Lane::kBackground;
    }
    const bool pages_too_slow =
        order_.page_size < std::min(kSmallestPage, context_.config.client.page_size);
    if (type.can_list && (!type.can_delete_collection || pages_too_slow)) return Walk(Stage::kEach);
    if (!type.aggregated && order_.objects > order_.page_size) return Walk(Stage::kCollection);
    kube::Call call = DeleteCollectionCall(context_, order_);
    // Some aggregated servers act only on a deletecollection with no options.
    if (!type.aggregated)
      kube::AddQuery(call.request.target, "limit", std::to_string(order_.page_size));
    Submit(std::move(call));
  }

 private:
  enum class Stage { kCollection, kEach, kRelease };

  struct Write {
    Handle permit;
    bool sent = false;
    Handle request;
  };

  void Walk(Stage stage) {
    stage_ = stage;
    order_.may_be_stale = false;
    next_page_ = "";
    Advance();
  }

  void Advance() {
    if (listing_) return;
    // Pages overlap only while each has found a permit.
    const bool may_overlap = stage_ == Stage::kCollection &&
                             context_.config.sweep.split_collections && !writes_.empty() &&
                             writes_.back().sent;
    if (next_page_ && (writes_.empty() || may_overlap)) return ListNextPage();
    if (!writes_.empty()) return;
    if (stalled_) return Complete(done_, absl::Status(error_));
    if (stage_ == Stage::kCollection && refused_ && order_.type->can_list) {
      error_ = absl::OkStatus();
      return Walk(Stage::kEach);
    }
    if (stage_ != Stage::kRelease && order_.release) return Walk(Stage::kRelease);
    Complete(done_, absl::Status(error_));
  }

  void ListNextPage() {
    listing_ = true;
    const std::string token = *next_page_;
    list_ = kube::ListPage(
        context_.client,
        {.path = order_.type->CollectionPath(order_.ns),
         .limit = stage_ == Stage::kCollection ? order_.page_size : 0,
         .continue_token = token,
         .lane = order_.lane},
        [this](const kube::ObjectMeta& object, std::string_view) {
          if (!IsHeld(object, context_.config.test_cluster)) page_.push_back(object);
        },
        [this, token](absl::StatusOr<kube::PageInfo> page) {
          listing_ = false;
          const auto objects = std::exchange(page_, {});
          error_.Update(page.status());
          if (page.ok() && next_page_) SubmitPage(token, objects);
          if (page.ok() && next_page_ && !page->continue_token.empty() &&
              page->continue_token != token) {
            next_page_ = page->continue_token;
          } else {
            next_page_.reset();
          }
          Advance();
        });
  }

  void SubmitPage(const std::string& token, const std::vector<kube::ObjectMeta>& objects) {
    if (stage_ != Stage::kCollection) {
      for (const kube::ObjectMeta& object : objects) {
        stage_ == Stage::kEach ? SubmitDelete(object) : SubmitRelease(object);
      }
    } else if (!objects.empty()) {
      // The list's token makes this delete the very page that was listed.
      kube::Call call = DeleteCollectionCall(context_, order_);
      kube::AddQuery(call.request.target, "limit", std::to_string(order_.page_size));
      kube::AddQuery(call.request.target, "continue", token);
      Submit(std::move(call));
    }
  }

  void SubmitDelete(const kube::ObjectMeta& object) {
    boost::json::object options = DeleteOptions(context_, order_);
    if (!object.uid.empty()) options["preconditions"] = boost::json::object{{"uid", object.uid}};
    Submit(WriteCall(order_, Method::kDelete, "delete",
                     order_.type->ObjectPath(order_.ns, object.name), options));
  }

  void SubmitRelease(const kube::ObjectMeta& object) {
    boost::json::array kept;
    for (const std::string& name : object.finalizers) {
      if (!IsBuiltInFinalizer(name)) kept.emplace_back(name);
    }
    if (!object.terminating || kept.size() == object.finalizers.size()) return;
    boost::json::object metadata{{"uid", object.uid}, {"resourceVersion", object.resource_version}};
    metadata["finalizers"] = std::move(kept);
    kube::Call call =
        WriteCall(order_, Method::kPatch, "patch", order_.type->ObjectPath(order_.ns, object.name),
                  {{"metadata", metadata}});
    call.request.content_type = kube::kMergePatch;
    Submit(std::move(call));
  }

  void Submit(kube::Call call) {
    const auto write = writes_.emplace(writes_.end());
    write->permit = permits_.Acquire([this, write, call = std::move(call)]() mutable {
      write->sent = true;
      write->request = context_.client.Send(std::move(call), [this, write](kube::Reply reply) {
        writes_.erase(write);
        OnWritten(reply);
        NoteLatency(reply.latency);
        Advance();
      });
      Advance();
    });
  }

  void OnWritten(const kube::Reply& reply) {
    const absl::Status& status = reply.status;
    if (status.ok()) return;
    // More requests do not help a server that is away or overloaded.
    const bool server_trouble =
        reply.head.status == 0 || absl::IsUnavailable(status) || absl::IsResourceExhausted(status);
    if (stage_ == Stage::kCollection) {
      refused_ = refused_ || (!server_trouble && !absl::IsDeadlineExceeded(status));
    } else if (absl::IsNotFound(status) || absl::IsAborted(status)) {
      return;
    }
    error_.Update(status);
    if (stage_ == Stage::kCollection || server_trouble || ++refusals_ >= kMaxRefusals) {
      SendNoMore();
    }
  }

  void NoteLatency(Duration latency) {
    // Deleting many objects in one request is slow on a healthy server too.
    if (stage_ == Stage::kCollection && IsBulk(context_, order_)) return;
    if (!stalls_.Record(*order_.type, latency) || order_.quarantined) return;
    stalled_ = true;
    SendNoMore();
  }

  void SendNoMore() {
    next_page_.reset();
    std::erase_if(writes_, [](const Write& write) { return !write.sent; });
  }

  Context& context_;
  Semaphore& permits_;
  StallMemory& stalls_;
  PurgeOrder order_;
  std::function<void(absl::Status)> done_;

  Stage stage_ = Stage::kCollection;
  // The continue token of the page to list next, while there is one.
  std::optional<std::string> next_page_;
  bool listing_ = false;
  std::vector<kube::ObjectMeta> page_;
  bool refused_ = false;
  bool stalled_ = false;
  int refusals_ = 0;
  absl::Status error_;
  Handle list_;
  std::list<Write> writes_;
};

}  // namespace

kube::Call DeleteCollectionCall(const Context& context, const PurgeOrder& order) {
  kube::Call call = WriteCall(order, Method::kDelete, "deletecollection",
                              order.type->CollectionPath(order.ns), DeleteOptions(context, order));
  call.request.accept = kube::kAcceptMetadataList;
  call.bulk = call.bulk || IsBulk(context, order);
  if (order.may_be_stale && !order.type->aggregated) {
    kube::AddQuery(call.request.target, "resourceVersion", "0");
  }
  return call;
}

Handle RunPurge(Context& context, Semaphore& permits, StallMemory& stalls, PurgeOrder order,
                std::function<void(absl::Status)> done) {
  return Launch<Purge>(context, permits, stalls, std::move(order), std::move(done));
}

}  // namespace nsctl::core
