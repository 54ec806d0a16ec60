// One attempt to empty one namespace. PassState decides each step, and this carries it out.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/sweep/census.h"
#include "policy/pass_state.h"

namespace nsctl::controller {

struct PassResult {
  policy::Conclusion conclusion = policy::Conclusion::kBlocked;
  policy::Findings findings;
  // For NamespaceRecord::reduced_pages.
  std::map<std::string, int> reduced_pages;
};

struct PassParams {
  const NamespaceRecord& ns;
  // Null for a full pass.
  const policy::RecheckScope* recheck = nullptr;
  // Makes it a clearing pass, which begins no delete after this.
  std::optional<TimePoint> clear_until;
  bool is_first = false;
  Done<PassResult> done;
  // Optional. It must not cancel the pass.
  std::function<void(policy::ObjectTally)> on_counted;
};

class Pass {
 public:
  Pass(Services& services, Census& census, Census::Member member, Priority priority,
       PassParams params)
      : services_(services),
        census_(census),
        member_(member),
        priority_(priority),
        params_(std::move(params)) {
    Clock& clock = services.context.clock;
    if (is_clearing())
      stop_ = clock.Schedule(*params_.clear_until - clock.Now(), [this] { Stop(); });
  }
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass();

  const NamespaceRecord& ns() const { return params_.ns; }
  const std::string& name() const { return params_.ns.ref.name; }
  const policy::RecheckScope* recheck() const { return params_.recheck; }
  bool is_clearing() const { return params_.clear_until.has_value(); }

  // Neither ends the pass before it has returned.
  void Start(const absl::StatusOr<SnapshotRef>& snapshot);
  void OnRead(TypeId type, absl::StatusOr<policy::ObjectCounts> counts);

 private:
  void Stop();
  void Advance();
  void TellCount() const;
  policy::CollectionPlan PlanFor(TypeId type) const;
  void AwaitSlots();
  void OnSlot(Lane lane);
  void OnDeleted(TypeId type, const absl::Status& status);
  void End(PassResult result);

  Services& services_;
  Census& census_;
  Census::Member member_;
  Priority priority_;
  PassParams params_;
  std::map<std::string, int> reduced_pages_ = params_.ns.reduced_pages;
  std::optional<policy::PassState> state_;
  // Types that wait for a slot to be deleted. One ticket in each lane stands for them all, which
  // keeps a pass small while thousands wait.
  std::vector<TypeId> queued_;
  std::map<Lane, Handle> slots_;
  std::map<TypeId, Handle> deletes_;
  Handle stop_;
  bool stopped_ = false;
  std::optional<Handle> ending_;
};

}  // namespace nsctl::controller
