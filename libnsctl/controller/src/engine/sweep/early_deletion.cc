#include "engine/sweep/early_deletion.h"

#include "engine/sweep/delete_collection.h"

namespace nsctl::controller {
namespace {

// For fewer namespaces than this, deleting by UID costs less than a check of the fence.
constexpr std::size_t kWorthAFenceCheck = 4;
// A page that is under way as the hold ends delays the sweep.
constexpr int kPodsInAPage = 32;

// A clearing pass takes all pods.
bool DeletesPodsEarly(const Services& services, const NamespaceRecord& ns) {
  const ControllerConfig& config = services.context.config;
  return config.sweep.early_pods && !services.MayClearEarly(ns) && config.hold > Duration::zero();
}

class EarlyDeletion {
 public:
  EarlyDeletion(Services& services, const NamespaceRecord& ns, bool checks_fence, Done<> done)
      : services_(services),
        context_(services.context),
        ns_(ns),
        checks_fence_(checks_fence),
        done_(std::move(done)) {}

  void Start() {
    work_ = services_.AwaitTerms(checks_fence_ ? std::optional(ns_.first_seen) : std::nullopt,
                                 [this] { FindTypes(); });
  }

 private:
  void FindTypes() {
    if (DeletesPodsEarly(services_, ns_)) types_ = {services_.pods};
    if (context_.config.before_pods.empty()) return Continue();
    work_ = services_.discovery.Get(ns_.first_seen, [this](absl::StatusOr<SnapshotRef> snapshot) {
      if (snapshot.ok()) {
        types_.insert(types_.end(), (*snapshot)->before_pods.rbegin(),
                      (*snapshot)->before_pods.rend());
      }
      Continue();
    });
  }

  void Continue() {
    if (types_.empty()) return done_();
    Priority place = PlaceInLine(ns_.priority, context_.clock.Now());
    place.key = ns_.writer.key();
    work_ = context_.limiter.AwaitSlot(place, [this, place] { DeleteNextType(place); });
  }

  void DeleteNextType(Priority place) {
    DeleteCollectionParams params{.type = std::move(types_.back()),
                                  .work_began = *place.work_began};
    types_.pop_back();
    const bool pods = params.type->IsPods();
    const int page = context_.config.client.page_size;
    params.plan = services_.Plan(
        ns_, *params.type,
        {.page_size = pods ? std::min(kPodsInAPage, page) : page, .lane = place.lane});
    if (pods) {
      if (params.plan.facts.stalled || !HasIdleTime()) return done_();
      params.field_selector = policy::kPodsThatMayGoEarly;
      params.goes_on = [this] { return HasIdleTime(); };
    }
    work_ = DeleteCollection(services_, ns_, std::move(params),
                             [this](const absl::Status&) { Continue(); });
  }

  // If a request would have to wait, the apiserver has no idle time to use.
  bool HasIdleTime() const {
    return context_.clock.Now() < ns_.first_seen + context_.config.hold &&
           !context_.limiter.IsOutOfTokens();
  }

  Services& services_;
  Context& context_;
  const NamespaceRecord& ns_;
  const bool checks_fence_;
  Done<> done_;
  // The last goes next.
  std::vector<TypeRef> types_;
  Handle work_;
};

}  // namespace

bool DeletesEarly(const Services& services, const NamespaceRecord& ns) {
  return DeletesPodsEarly(services, ns) || !services.context.config.before_pods.empty();
}

Handle RunEarlyDeletion(Services& services, const NamespaceRecord& ns, std::size_t batch,
                        Done<> done) {
  return Launch<EarlyDeletion>(services, ns, batch >= kWorthAFenceCheck, std::move(done));
}

}  // namespace nsctl::controller
