#include "policy/purge_plan.h"

#include <algorithm>

#include "policy/tally.h"

namespace nsctl::policy {
namespace {

// Below it one object is to blame for the timeouts, and not their number.
constexpr int kSmallestUsefulPage = 8;

DeleteMethod ChooseMethod(const kube::ResourceType& type, const CollectionFacts& facts, int page) {
  if (!type.can_list) return DeleteMethod::kCollection;
  if (!type.can_delete_collection || page < std::min(kSmallestUsefulPage, facts.page_size)) {
    return DeleteMethod::kEach;
  }
  // Some aggregated servers act on nothing but a deletecollection.
  if (facts.name_may_change_hands && !(type.aggregated && facts.last_attempt)) {
    return DeleteMethod::kEach;
  }
  return !type.aggregated && facts.objects > page ? DeleteMethod::kPages
                                                  : DeleteMethod::kCollection;
}

kube::Lane ChooseLane(DeleteMethod method, const CollectionFacts& facts) {
  if (facts.stalled) return kube::Lane::kStalled;
  const bool many_requests = method == DeleteMethod::kPages ||
                             (method == DeleteMethod::kEach && facts.objects > Tally::kMaxNamed);
  return many_requests ? kube::Lane::kBulk : facts.lane;
}

}  // namespace

PurgePlan PlanPurge(const kube::ResourceType& type, const CollectionFacts& facts) {
  const int page = facts.reduced_page.value_or(facts.page_size);
  const DeleteMethod method = ChooseMethod(type, facts, page);
  return {method, ChooseLane(method, facts), page, facts};
}

PurgePlan OneByOne(PurgePlan plan, std::int64_t listed) {
  plan.facts.objects = std::max(plan.facts.objects.value_or(0), listed);
  plan.method = DeleteMethod::kEach;
  plan.lane = ChooseLane(plan.method, plan.facts);
  return plan;
}

bool IsOutdated(const PurgePlan& plan, const PurgePlan& current) {
  if (current.facts.stalled && !plan.facts.stalled) return true;
  if (current.facts.name_may_change_hands == plan.facts.name_may_change_hands ||
      current.method == plan.method) {
    return false;
  }
  // Going on one by one is safe, so only a large collection is worth another start.
  return current.facts.name_may_change_hands || plan.facts.objects > Tally::kMaxNamed;
}

int SmallerPage(const PurgePlan& plan) {
  const std::int64_t tried =
      std::min<std::int64_t>(plan.page_size, plan.facts.objects.value_or(plan.page_size));
  return std::max(1, static_cast<int>(tried / 4));
}

}  // namespace nsctl::policy
