#include "policy/collection_plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "policy/object_counts.h"

namespace nsctl::policy {
namespace {

using Seconds = std::chrono::duration<double>;
using namespace std::chrono_literals;

// Typical of an etcd with a disk and a quorum. They only weigh one plan against another.
constexpr Seconds kReadTime = 5ms;
constexpr Seconds kDeleteTime = 10ms;
// A limit on requests must leave room for this many objects a second.
constexpr double kBriskPace = 2000;
// Beside this many deletes, the cost of a page's two requests is negligible. The page still ends
// soon enough for the concurrency limit to adapt.
constexpr double kThriftyPage = 64;

// Pages are listed one after another, and the objects of each are deleted one after another. The
// square root balances the two.
int SpreadPage(double objects, const WindowShare& share) {
  const double balanced = std::sqrt(objects * ((share.round_trip + kReadTime) / kDeleteTime));
  const double page = std::max({balanced, share.now > 0 ? kFewObjects : kThriftyPage,
                                objects / share.most, 2 * kBriskPace / share.qps});
  return static_cast<int>(std::ceil(std::min(page, objects)));
}

std::pair<DeleteMethod, int> ChooseMethod(const kube::ResourceType& type,
                                          const CollectionFacts& facts) {
  using enum DeleteMethod;
  int page = facts.reduced_page.value_or(facts.page_size);
  if (!type.can_list) return {kCollection, page};
  // If so small a page times out, one object is to blame, and not the number of objects.
  if (!type.can_delete_collection || page < std::min(kFewObjects, facts.page_size)) {
    return {kEach, page};
  }
  // Some aggregated servers act on nothing but a deletecollection.
  if (facts.name_may_be_reused && !(type.aggregated && facts.last_attempt)) return {kEach, page};
  if (type.aggregated || !facts.objects) return {kCollection, page};

  if (facts.cheaper_by_uid) return {kEach, page};

  const auto objects = static_cast<double>(*facts.objects);
  if (objects > kFewObjects && facts.share.most > 1 && !facts.stalled) {
    const int spread = std::min(page, SpreadPage(objects, facts.share));

    if (spread < objects) page = spread;
  }
  return {objects > page ? kPages : kCollection, page};
}

kube::Lane ChooseLane(DeleteMethod method, const CollectionFacts& facts) {
  if (facts.stalled) return kube::Lane::kStalled;
  const bool is_large =
      method != DeleteMethod::kCollection && facts.objects > ObjectCounts::kMaxNamed;
  return is_large ? kube::Lane::kBulk : facts.lane;
}

}  // namespace

CollectionPlan PlanCollection(const kube::ResourceType& type, const CollectionFacts& facts) {
  const auto [method, page] = ChooseMethod(type, facts);
  return {method, ChooseLane(method, facts), page, facts};
}

CollectionPlan OneByOne(CollectionPlan plan, std::int64_t listed) {
  plan.facts.objects = std::max(plan.facts.objects.value_or(0), listed);
  plan.method = DeleteMethod::kEach;
  plan.lane = ChooseLane(plan.method, plan.facts);
  return plan;
}

bool IsOutdated(const CollectionPlan& plan, const CollectionPlan& current) {
  if (current.facts.stalled && !plan.facts.stalled) return true;
  if (current.facts.name_may_be_reused == plan.facts.name_may_be_reused ||
      current.method == plan.method) {
    return false;
  }
  // Going on one by one is safe, so only a large collection is worth another start.
  return current.facts.name_may_be_reused || plan.facts.objects > ObjectCounts::kMaxNamed;
}

int SmallerPage(const CollectionPlan& plan) {
  const std::int64_t tried =
      std::min<std::int64_t>(plan.page_size, plan.facts.objects.value_or(plan.page_size));
  return std::max(1, static_cast<int>(tried / 4));
}

CollectionStage StageAfter(CollectionStage stage, bool can_go_one_by_one, bool releases) {
  using enum CollectionStage;
  if (stage == kRefused && can_go_one_by_one) return kOneByOne;
  const bool has_deleted = stage == kByCollection || stage == kRefused || stage == kOneByOne;
  return has_deleted && releases ? kReleasing : kDone;
}

}  // namespace nsctl::policy
