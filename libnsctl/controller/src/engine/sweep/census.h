// Does a sweep's reading: each type once for all of its namespaces, and again, in shared
// rounds of proof, for those that have deleted it.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <vector>

#include "engine/services.h"
#include "engine/sweep/count_objects.h"

namespace nsctl::controller {

class Census {
 public:
  // A namespace's number in the sweep.
  using Member = std::uint32_t;
  // Null once the member has left.
  using RecordOf = std::function<const NamespaceRecord*(Member)>;
  using Answer = Notify<Member, TypeId, absl::StatusOr<policy::ObjectCounts>>;

  struct Audience {
    // Sorted by name.
    std::vector<Member> members;
    std::vector<std::string> names;
  };

  Census(Services& services, Priority priority, RecordOf record_of, Answer answer)
      : services_(services),
        priority_(priority),
        record_of_(std::move(record_of)),
        answer_(std::move(answer)) {}

  // With `name_objects`, the counts include the UIDs that deletes will need.
  void Prepare(SnapshotRef snapshot, bool name_objects) {
    snapshot_ = std::move(snapshot);
    name_objects_ = name_objects;
  }
  const policy::SweptType& TypeOf(TypeId type) const { return snapshot_->types[type]; }

  std::shared_ptr<const Audience> Gather(std::vector<Member> members) const;
  // Unless `whole`, a namespace that is asked on its own is read only to its first objects.
  void Read(TypeId type, const std::shared_ptr<const Audience>& audience, bool whole);

  // A pass announces each proof that it is going to ask for, so that a round
  // can wait for it, and withdraws the announcement when it asks or gives up.
  void ExpectProof(TypeId type) { ++rounds_[type].expected; }
  void UnexpectProof(TypeId type);
  void AskProof(TypeId type, Member member, std::int64_t deleted, Duration delay);

 private:
  struct ProofRound {
    std::vector<Member> waiting;
    std::int64_t expected = 0;
    // How many objects the waiting namespaces have deleted.
    std::int64_t deleted = 0;
    // And those of earlier rounds.
    std::int64_t deleted_before = 0;
    TimePoint first_asked;
    TimePoint last_asked;
    TimePoint not_before;
    Handle timer;
  };

  void ConsiderRound(TypeId type, Duration delay);
  Duration TimeToWait(TypeId type, const ProofRound& round) const;

  Services& services_;
  Priority priority_;
  RecordOf record_of_;
  Answer answer_;
  SnapshotRef snapshot_;
  bool name_objects_ = false;
  std::map<TypeId, ProofRound> rounds_;
  std::list<Handle> counters_;
};

}  // namespace nsctl::controller
