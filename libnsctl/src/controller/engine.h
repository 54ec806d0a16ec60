// Gives each terminating namespace a job, and sees the job through its hold,
// its passes and its waits. It works from construction until destruction.
#pragma once

#include "controller/early_pods.h"
#include "controller/namespace_feed.h"
#include "controller/orphan_check.h"
#include "controller/waiting_room.h"

namespace nsctl::core {

class Engine final : private NamespaceFeed::Listener {
 public:
  explicit Engine(Context& context);
  ~Engine() override;

 private:
  void OnTerminating(const kube::ObjectMeta& meta, std::string_view json) override;
  void OnSettled(const std::string& name) override;
  void OnListed(const std::set<std::string>& terminating) override;
  void OnGap() override { identity_.Invalidate(); }

  Services ServicesFor(Crew& crew) {
    return {context_, discovery_, identity_, planner_, quarantine_, crew};
  }
  std::weak_ptr<Sweep> StartSweep(Crew& crew, const std::vector<Job*>& batch);
  void OnPassEnded(Job& job, PassResult result);
  void Finish(Job& job, Outcome outcome);
  void Drop(Job& job);

  Context& context_;
  JobTable jobs_;
  // Gone from the cluster, and waiting only for the reply to their finalize.
  std::map<const Job*, std::unique_ptr<Job>> departing_;
  std::uint64_t next_serial_ = 0;

  DiscoveryCache discovery_;
  IdentityCheck identity_;
  Planner planner_;
  Quarantine quarantine_;
  Crew fresh_crew_;
  Crew retry_crew_;
  Timetable fresh_;
  Timetable retries_;
  WaitingRoom waiting_room_;
  EarlyPods early_pods_;
  OrphanCheck orphan_check_;
  NamespaceFeed feed_;
};

}  // namespace nsctl::core
