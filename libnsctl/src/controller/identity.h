// Keeps deletes away from a namespace that has reused a name (safety rule 4).
//
// deletecollection takes no namespace precondition, and a watch can lag or go
// silent unnoticed. So a delete leaves only if a consistent read that began
// within `identity_window` showed its UID terminating, and still held by our
// finalizer. In a burst, one list vouches for many: for all that are terminating
// while they are few, and otherwise for those next in line, by name.
#pragma once

#include <functional>
#include <list>
#include <map>

#include "controller/job.h"
#include "controller/lineup.h"
#include "kube/reader.h"

namespace nsctl::core {

class IdentityCheck {
 public:
  // `on_gone` must destroy the job.
  IdentityCheck(Context& context, JobTable& jobs, std::function<void(Job&)> on_gone)
      : context_(context), jobs_(jobs), on_gone_(std::move(on_gone)) {}

  // `lineup` holds those whose deletes will follow the job's.
  kube::Gate GateFor(Job& job, const Lineup& lineup);

  // Distrusts every read so far.
  void Invalidate() { trusted_from_ = context_.clock.Now(); }

 private:
  struct Waiter {
    Job* job;
    const Lineup* lineup;
    // A list began while it waited.
    bool listed;
    // Empty once it has been given.
    kube::Verdict verdict;
  };

  // The last moment at which a delete may leave. The job must have been confirmed.
  TimePoint Expiry(const Job& job) const;
  bool ConfirmedWithin(const Job& job, Duration window) const;
  int NamesPerList() const;
  bool ListsByName() const;
  bool ListIsCheaper(const Lineup& lineup) const;
  std::string NameSelector(const Job& asker, const Lineup& lineup) const;
  void List(const Job& asker, const Lineup& lineup);
  void OnListed(TimePoint began, bool succeeded);
  void Get(const Job& job);
  void OnGot(const NamespaceRef& ref, TimePoint began, const kube::Reply& reply);
  // Passes or fails each waiter that `applies` to.
  void Answer(const std::function<bool(const Job&)>& applies, const absl::Status& outcome);

  Context& context_;
  JobTable& jobs_;
  std::function<void(Job&)> on_gone_;
  kube::Reader reader_;
  TimePoint trusted_from_ = TimePoint::min();
  // Each holds one of the client's slots, so there are few.
  std::list<Waiter> waiters_;
  bool listing_ = false;
  // After a list that was no use, ask one by one for a while.
  TimePoint list_again_at_ = TimePoint::min();
  // Releases before 1.21 do not label a namespace with its name.
  TimePoint name_again_at_ = TimePoint::min();
  Handle list_;
  // By UID.
  std::map<std::string, Handle> gets_;
};

}  // namespace nsctl::core
