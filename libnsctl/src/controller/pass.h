// One attempt to empty one namespace. Each type that is not known to be empty
// goes round
//
//   found -> deleting -> proving -> gone, found again, or left over
//
// and the pass ends when nothing can move. It finalizes only if it began with
// every type and saw each of them gone (safety rule 1).
#pragma once

#include <list>
#include <memory>
#include <set>

#include "controller/conditions.h"
#include "controller/deletion_order.h"
#include "controller/sweep.h"

namespace nsctl::core {

enum class PassOutcome {
  kFinalized,
  kNamespaceGone,
  kBlocked,
  // Nothing was in the way, but only a full pass over today's types is proof.
  kNeedsFullPass,
};

struct PassResult {
  PassOutcome outcome = PassOutcome::kBlocked;
  Findings findings;
  // Why the conditions or the finalize could not be written.
  absl::Status write_error;
};

class Pass : public std::enable_shared_from_this<Pass> {
 public:
  // A `recheck` reads only the types that blocked the job. `done` may destroy the pass.
  Pass(std::shared_ptr<Sweep> sweep, Job& job, bool recheck, std::function<void(PassResult)> done);
  ~Pass();

  const std::string& name() const { return job_.ref.name; }
  // The types that a recheck covers; null for a full pass.
  const std::set<std::string>* scope() const { return recheck_ ? &job_.blockage->types : nullptr; }

  // From the sweep. Neither ends the pass before it has returned.
  void OnDiscovery(const absl::StatusOr<SnapshotRef>& snapshot);
  void OnRead(const TypeRef& type, absl::StatusOr<Tally> tally);

  void OnEarlyPodsDeleted() { Advance(); }

 private:
  enum class State : std::uint8_t { kFound, kQueued, kDeleting, kProving, kLeftOver };

  struct Item {
    TypeRef type;
    State state = State::kFound;
    bool has_built_in_finalizers = false;
    bool quarantined = false;
    int tier = 0;
    int deletes = 0;
    std::optional<std::int64_t> objects;
    absl::Status error;
    std::unique_ptr<Tally> left;
  };

  // A claim on a worker.
  struct Shift {
    Handle worker;
    Handle place_in_lineup;
    // For its requests, once it has the worker.
    std::unique_ptr<Semaphore> permits;
  };

  void Include(const TypeRef& type);
  Item& Add(const TypeRef& type);
  Item* Find(const TypeRef& type);
  void Judge(Item& item, Tally tally);
  void Advance();
  std::unique_ptr<Shift> ClaimWorker(Semaphore& workers, int permits);
  int OpenTier() const;
  int PageSize() const;
  void Delete(Item& item, Semaphore& permits);
  void OnDeleted(const TypeRef& type, const absl::Status& status);
  void Conclude();
  void CheckDiscoveryAgain();
  void Write();
  void End(PassOutcome outcome, absl::Status write_error = {});

  // First, so that the sweep outlives everything below.
  std::shared_ptr<Sweep> sweep_;
  const Services& services_;
  const ControllerConfig& config_;
  Job& job_;
  bool recheck_;
  std::function<void(PassResult)> done_;

  bool discovered_ = false;
  bool concluding_ = false;
  // Census answers still to come: in all, and for types that go before others.
  int unanswered_ = 0;
  int unanswered_leading_ = 0;
  std::vector<Item> items_;
  Findings findings_;

  std::unique_ptr<Shift> shift_;
  std::unique_ptr<Shift> quarantine_shift_;
  std::map<const kube::ResourceType*, Handle> purges_;
  Handle writer_permit_;
  Handle conclusion_;
};

}  // namespace nsctl::core
