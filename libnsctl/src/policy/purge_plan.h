// How one type's objects in one namespace are deleted, and in which lane.
#pragma once

#include <cstdint>
#include <optional>

#include "kube/lane.h"
#include "kube/resource.h"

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
  // As configured, and what timeouts have cut it down to, if any have.
  int page_size = 0;
  std::optional<int> reduced_page;
  // The namespace could be gone, and its name reused, when the request lands. A
  // deletecollection would then hit the next owner (safety rule 8).
  bool name_may_change_hands = false;
  bool last_attempt = false;
  bool stalled = false;
  // Where its requests go if they are small and prompt.
  kube::Lane lane = kube::Lane::kSmall;
  // What it may be spread over. By default, nothing.
  kube::Room room;
};

struct PurgePlan {
  DeleteMethod method = DeleteMethod::kEach;
  kube::Lane lane = kube::Lane::kSmall;
  int page_size = 0;
  // What it was made from.
  CollectionFacts facts;
};

// Too few for spreading them to pay.
inline constexpr int kFewObjects = 8;

PurgePlan PlanPurge(const kube::ResourceType& type, const CollectionFacts& facts);

// How it goes on once a deletecollection has been refused, or a list has shown this many objects.
PurgePlan OneByOne(PurgePlan plan, std::int64_t listed = 0);

// Whether work under `plan` should stop, since a plan made now would be `current`.
bool IsOutdated(const PurgePlan& plan, const PurgePlan& current);

// The page to try after a deletecollection under `plan` has timed out.
int SmallerPage(const PurgePlan& plan);

}  // namespace nsctl::policy
