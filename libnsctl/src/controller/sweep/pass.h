// One attempt to empty one namespace: carries out the steps that its ledger gives.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "controller/sweep/census.h"
#include "policy/ledger.h"

namespace nsctl::controller {

struct PassResult {
  policy::Conclusion conclusion = policy::Conclusion::kBlocked;
  policy::Findings findings;
  // For NamespaceRecord::reduced_pages.
  std::map<std::string, int> reduced_pages;
};

struct PassOrder {
  const NamespaceRecord& ns;
  // Null for a full pass.
  const policy::RecheckScope* recheck = nullptr;
  // Makes it a clearing pass, which begins no delete after this.
  std::optional<TimePoint> clear_until;
  bool is_first = false;
  Done<PassResult> done;
};

class Pass {
 public:
  Pass(Services& services, Census& census, Census::Member member, Priority priority,
       PassOrder order)
      : services_(services),
        census_(census),
        member_(member),
        priority_(priority),
        order_(std::move(order)) {
    if (order_.clear_until) StopAt(*order_.clear_until);
  }
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass();

  const NamespaceRecord& ns() const { return order_.ns; }
  const std::string& name() const { return order_.ns.ref.name; }
  const policy::RecheckScope* recheck() const { return order_.recheck; }
  bool is_clearing() const { return order_.clear_until.has_value(); }

  // Neither ends the pass before it has returned.
  void Start(const absl::StatusOr<SnapshotRef>& snapshot);
  void OnRead(TypeId type, absl::StatusOr<policy::Tally> tally);

 private:
  void StopAt(TimePoint time);
  void Advance();
  policy::PurgePlan PlanFor(TypeId type) const;
  void AwaitSlots();
  void OnSlot(Lane lane);
  void OnDeleted(TypeId type, const absl::Status& status);
  void End(PassResult result);

  Services& services_;
  Census& census_;
  Census::Member member_;
  Priority priority_;
  PassOrder order_;
  std::map<std::string, int> reduced_pages_ = order_.ns.reduced_pages;
  std::optional<policy::Ledger> ledger_;
  // Types whose deletion waits for a turn. One claim a lane stands for them all,
  // which keeps a pass small while thousands wait.
  std::vector<TypeId> queued_;
  std::map<Lane, Handle> slots_;
  std::map<TypeId, Handle> purges_;
  Handle stop_;
  bool stopped_ = false;
  std::optional<Handle> ending_;
};

}  // namespace nsctl::controller
