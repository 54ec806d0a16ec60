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

// How much of the connection's window one namespace's deletes can use.
struct WindowShare {
  // Requests at once: its share of the window as it is, and the user's bound.
  int now = 1;
  int most = 1;
  double qps = 1;
  Duration round_trip{};
};

struct CollectionFacts {
  // As last counted, if they were.
  std::optional<std::int64_t> objects;
  // As configured, and what timeouts have cut it down to, if any have.
  int page_size = 0;
  std::optional<int> reduced_page;
  // The namespace could be gone, and its name reused, when the request lands. A deletecollection
  // would then hit the new namespace (safety rule 8).
  bool name_may_be_reused = false;
  bool last_attempt = false;
  bool stalled = false;
  // Where its requests go if they are small and prompt.
  kube::Lane lane = kube::Lane::kSmall;
  // What it may be spread over. By default, nothing.
  WindowShare share;
  // The UIDs of all of them are known, and they are few.
  bool cheaper_by_uid = false;
};

struct CollectionPlan {
  DeleteMethod method = DeleteMethod::kEach;
  kube::Lane lane = kube::Lane::kSmall;
  int page_size = 0;
  // What it was made from.
  CollectionFacts facts;
};

// Too few for spreading them to pay.
inline constexpr int kFewObjects = 8;

CollectionPlan PlanCollection(const kube::ResourceType& type, const CollectionFacts& facts);

// How it goes on once a deletecollection has been refused, or a list has shown this many objects.
CollectionPlan OneByOne(CollectionPlan plan, std::int64_t listed = 0);

// Whether work under `plan` should stop, since a plan made now would be `current`.
bool IsOutdated(const CollectionPlan& plan, const CollectionPlan& current);

// The page to try after a deletecollection under `plan` has timed out.
int SmallerPage(const CollectionPlan& plan);

// Where the deletion of a collection stands.
enum class CollectionStage : std::uint8_t {
  kByCollection,
  // The server refused a deletecollection. Those still in flight are awaited.
  kRefused,
  kOneByOne,
  // Built-in finalizers are being removed, in a test cluster.
  kReleasing,
  // A new plan would differ, so it ends once what is in flight has.
  kOutdated,
  kDone,
};

// What follows a stage whose requests have all ended.
CollectionStage StageAfter(CollectionStage stage, bool can_go_one_by_one, bool releases);

}  // namespace nsctl::policy
