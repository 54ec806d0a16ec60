// How one type's objects in one namespace are deleted, and in which lane.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "kube/lane.h"
#include "kube/resource.h"
#include "policy/tally.h"

namespace nsctl::policy {

// Only pods that no node has can go during the hold: any other may be an operator
// at work, or have logs that someone is reading (safety rule 9).
inline constexpr const char* kPodsThatMayGoEarly = "spec.nodeName=";

enum class DeleteMethod : std::uint8_t {
  kCollection,
  // A deletecollection for each listed page.
  kPages,
  // A DELETE for each object, with its UID as the precondition.
  kEach,
};

struct CollectionFacts {
  // As last counted, if they were.
  std::optional<std::int64_t> objects;
  int page_size = 0;
  // Timeouts have cut the page so far that one object is to blame, and not their number.
  bool pages_too_slow = false;
  // The namespace could be gone, and its name reused, when the request lands. A
  // deletecollection would then hit the next owner (safety rule 8).
  bool name_may_change_hands = false;
  bool last_attempt = false;
  bool stalled = false;
  // Where its requests go if they are small and prompt.
  kube::Lane lane = kube::Lane::kSmall;
};

inline DeleteMethod ChooseMethod(const kube::ResourceType& type, const CollectionFacts& facts) {
  if (!type.can_list) return DeleteMethod::kCollection;
  if (!type.can_delete_collection || facts.pages_too_slow) return DeleteMethod::kEach;
  // Some aggregated servers act on nothing but a deletecollection.
  if (facts.name_may_change_hands && !(type.aggregated && facts.last_attempt)) {
    return DeleteMethod::kEach;
  }
  const bool paged = !type.aggregated && facts.objects > facts.page_size;
  return paged ? DeleteMethod::kPages : DeleteMethod::kCollection;
}

inline kube::Lane ChooseLane(DeleteMethod method, const CollectionFacts& facts) {
  if (facts.stalled) return kube::Lane::kStalled;
  if (method == DeleteMethod::kPages ||
      (method == DeleteMethod::kEach && facts.objects > Tally::kMaxNamed)) {
    return kube::Lane::kBulk;
  }
  return facts.lane;
}

}  // namespace nsctl::policy
