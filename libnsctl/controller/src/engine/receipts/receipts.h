// Accounts for each deletion's time, from its deletionTimestamp until the Namespace has gone,
// whoever does the work. It also tells the observer how far each has come. It decides nothing.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "engine/context.h"
#include "kube/namespace_state.h"
#include "policy/pass_state.h"

namespace nsctl::controller {

class Receipts {
 public:
  // Time that nothing else accounts for goes to `otherwise`.
  Receipts(Context& context, Stage otherwise) : context_(context), otherwise_(otherwise) {}
  Receipts(const Receipts&) = delete;
  Receipts& operator=(const Receipts&) = delete;
  ~Receipts();

  // From the informer. Each of the last three closes the accounts of those that it shows to have
  // gone.
  void OnTerminating(const NamespaceRef& ns, const kube::NamespaceState& state);
  void OnGap();
  void OnListed();
  void OnRemoved(const std::string& uid);
  bool Follows(const std::string& uid) const { return accounts_.contains(uid); }
  // It has left the selector.
  void Abandon(const std::string& uid);

  // From whoever works on a namespace. A receipt waits for OnFinished, if OnQueued has come.
  void OnQueued(const std::string& uid);
  void OnPassStarted(const std::string& uid);
  void OnCounted(const std::string& uid, policy::ObjectTally tally);
  void OnBlocked(const Blocked& event);
  void OnAwaitsStep(const NamespaceRef& ns, const std::string& finalizer);
  void OnStepFailed(const std::string& uid, const std::string& finalizer, const std::string& error);
  void OnFinished(const std::string& uid, Outcome outcome);

 private:
  struct Standing {
    Stage stage = Stage::kUnobserved;
    std::int64_t gone = 0;
    std::int64_t left = 0;

    bool operator==(const Standing&) const = default;
  };

  struct Account {
    Receipt receipt;
    Stage stage;
    // Time is accounted for up to here.
    TimePoint since;
    TimePoint hold_ends;
    // What it waits for, or last waited for, and how long it has done so.
    Holder holder;
    Stage holder_stage = Stage::kHold;
    Duration held_for{};
    bool at_work = false;
    bool listed = true;
    bool gone = false;
    // It has a finalizer that would outlast ours.
    bool is_kept = false;
    std::int64_t most_objects = 0;
    std::int64_t objects_left = 0;
    // Those of `objects_left` that a recheck does not count. Set while it is blocked.
    std::optional<std::int64_t> objects_behind;
    Standing told;
  };
  using Accounts = std::map<std::string, Account>;

  void Enter(Account& account, Stage stage);
  void WaitFor(Account& account, Stage stage, const Holder& holder);
  void Close(Accounts::iterator entry);
  void LeaveEvent(const Receipt& receipt);
  void NoteChange(const std::string& uid);
  void TellProgress();

  Context& context_;
  const Stage otherwise_;
  // By UID.
  Accounts accounts_;
  // Limits the rate of Events. Each one moves this time forward, and none is written while it is
  // far in the future.
  TimePoint events_until_ = TimePoint::min();
  // By UID.
  std::map<std::string, Handle> events_;
  // The UIDs whose progress may be news. The timer runs only while there are some.
  std::set<std::string> changed_;
  Handle next_progress_;
};

}  // namespace nsctl::controller
