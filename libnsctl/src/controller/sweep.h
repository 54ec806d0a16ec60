// Does the reading for namespaces that fell due together: one discovery, one
// census, and shared rounds of proof. Each namespace's Pass moves on as its own
// answers arrive, so a slow type or a huge namespace holds no other back.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "controller/discovery_cache.h"
#include "controller/identity.h"
#include "controller/semaphore.h"
#include "controller/survey.h"

namespace nsctl::core {

// Fresh deletions and retries each have their own, so that neither waits for
// the other's workers.
struct Crew {
  Lane read_lane;
  Lane delete_lane;
  // One for each namespace that is having content deleted.
  Semaphore workers;
  // One for each namespace that is being written.
  Semaphore writers;
  // Those that have a worker or wait for one.
  Lineup lineup;
};

// Where the deletes of a type that hangs are sent. It has a few workers of its
// own, with one request each, so namespaces without that type pass it by.
struct Quarantine {
  StallMemory types;
  Semaphore workers;
};

struct Services {
  Context& context;
  DiscoveryCache& discovery;
  IdentityCheck& identity;
  Planner& planner;
  Quarantine& quarantine;
  Crew& crew;
};

// Its passes own it.
class Sweep {
 public:
  explicit Sweep(Services services) : services_(services) {}

  // Takes a discovery snapshot whose fetch began no earlier than `not_before`.
  void Start(std::vector<std::shared_ptr<Pass>> passes, TimePoint not_before);

  // A pass announces each proof that it is going to ask for, so that a round
  // can wait for it, and withdraws the announcement when it asks or gives up.
  void ExpectProof(const TypeRef& type);
  void UnexpectProof(const TypeRef& type);
  void AskProof(const TypeRef& type, std::weak_ptr<Pass> pass, std::int64_t deleted);

  const Services& services() const { return services_; }

 private:
  struct Audience {
    // Sorted by name.
    std::vector<std::weak_ptr<Pass>> passes;
    std::vector<std::string> names;
  };
  struct ProofRound {
    std::vector<std::weak_ptr<Pass>> waiting;
    std::int64_t expected = 0;
    // Objects, by those that wait.
    std::int64_t deleted = 0;
    TimePoint first_asked;
    TimePoint last_asked;
    Handle timer;
  };

  static std::shared_ptr<const Audience> Gather(const std::vector<std::weak_ptr<Pass>>& passes);
  void TakeCensus(const std::vector<std::weak_ptr<Pass>>& passes, const Snapshot& snapshot);
  void ConsiderRound(const TypeRef& type, Duration delay);
  void Read(const TypeRef& type, const std::shared_ptr<const Audience>& audience, bool count_all);

  Services services_;
  int survey_width_ = 1;
  Handle discovery_;
  std::map<std::string, ProofRound> rounds_;
  std::list<Handle> surveys_;
};

}  // namespace nsctl::core
