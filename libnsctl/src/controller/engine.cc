#include "controller/engine.h"

namespace nsctl::core {

Engine::Engine(Context& context)
    : context_(context),
      discovery_(context),
      identity_(context, jobs_, [this](Job& job) { Drop(job); }),
      planner_(context),
      quarantine_{StallMemory(context),
                  Semaphore(context.clock, std::max(1, context.config.client.max_in_flight / 4))},
      fresh_crew_{Lane::kRead, Lane::kDelete, Semaphore(context.clock, context.config.workers),
                  Semaphore(context.clock, context.config.client.max_in_flight)},
      retry_crew_{Lane::kBackground, Lane::kBackground,
                  Semaphore(context.clock, std::max(1, context.config.workers / 2)),
                  Semaphore(context.clock, context.config.client.max_in_flight)},
      fresh_(ServicesFor(fresh_crew_),
             [this](const auto& batch) { return StartSweep(fresh_crew_, batch); }),
      retries_(ServicesFor(retry_crew_),
               [this](const auto& batch) { return StartSweep(retry_crew_, batch); }),
      waiting_room_(context, jobs_, discovery_, planner_, fresh_, retries_),
      early_pods_(context, jobs_, identity_, quarantine_.types),
      orphan_check_(context, discovery_, planner_),
      feed_(context, *this, jobs_.namespaces_in_cluster) {}

// Jobs hold Handles into nearly every other member, so they go first.
Engine::~Engine() {
  for (const auto& [name, job] : jobs_.by_name) Finish(*job, Outcome::kAbandoned);
  for (const auto& [key, job] : departing_) Finish(*job, Outcome::kGone);
}

void Engine::OnTerminating(const kube::ObjectMeta& meta, std::string_view json) {
  Job* job = jobs_.Find(meta.name);
  if (job != nullptr && job->ref.uid != meta.uid) Drop(*std::exchange(job, nullptr));
  if (job == nullptr) {
    auto owned = std::make_unique<Job>(jobs_.remembered_bytes);
    job = owned.get();
    job->ref = {meta.name, meta.uid};
    job->serial = next_serial_++;
    job->first_seen = context_.clock.Now();
    jobs_.by_name.emplace(job->ref.name, std::move(owned));
    fresh_.Book(*job, job->first_seen + context_.config.hold);
    early_pods_.Add(*job);
    context_.observer.OnQueued(job->ref);
  }
  if (!job->finished) job->object.Remember(json);
}

void Engine::OnSettled(const std::string& name) {
  if (Job* const job = jobs_.Find(name)) Drop(*job);
}

void Engine::OnListed(const std::set<std::string>& terminating) {
  std::vector<Job*> gone;
  for (const auto& [name, job] : jobs_.by_name) {
    if (!terminating.contains(job->ref.name)) gone.push_back(job.get());
  }
  for (Job* const job : gone) Drop(*job);
  waiting_room_.RetryFailures();
  context_.observer.OnSynced();
}

std::weak_ptr<Sweep> Engine::StartSweep(Crew& crew, const std::vector<Job*>& batch) {
  const TimePoint now = context_.clock.Now();
  const auto sweep = std::make_shared<Sweep>(ServicesFor(crew));
  std::vector<std::shared_ptr<Pass>> passes;
  TimePoint discovery_after = TimePoint::min();
  for (Job* const job : batch) {
    discovery_after = std::max(discovery_after, job->first_seen + context_.config.hold);
    if (job->passes++ == 0) {
      job->first_pass_at = now;
    } else {
      job->confirmed_at.reset();
    }
    if (Blockage* const blockage = job->blockage.get()) {
      // The failure may have come from a type that no longer exists.
      if (blockage->reason == BlockReason::kRequestFailed) {
        discovery_after = std::max(discovery_after, job->last_pass_at + Duration(1));
      }
      blockage->stirred = false;
      for (auto& [type, watched] : blockage->watched) watched.removed = 0;
    }
    job->last_pass_at = now;
    job->pass = passes.emplace_back(std::make_shared<Pass>(
        sweep, *job, /*recheck=*/&crew == &retry_crew_,
        [this, job](PassResult result) { OnPassEnded(*job, std::move(result)); }));
    context_.observer.OnPassStarted({job->ref, job->passes, now - job->due});
  }
  sweep->Start(std::move(passes), std::min(discovery_after, now));
  return sweep;
}

void Engine::OnPassEnded(Job& job, PassResult result) {
  if (result.outcome == PassOutcome::kFinalized) {
    Finish(job, Outcome::kFinalized);
  } else if (result.outcome == PassOutcome::kNamespaceGone || departing_.contains(&job)) {
    Finish(job, Outcome::kGone);
  } else {
    job.pass.reset();
    if (result.outcome == PassOutcome::kBlocked) return waiting_room_.Admit(job, result);
    return fresh_.Book(job, context_.clock.Now());
  }
  departing_.erase(&job);
}

void Engine::Finish(Job& job, Outcome outcome) {
  if (std::exchange(job.finished, true)) return;
  const TimePoint now = context_.clock.Now();
  const TimePoint first_pass_at = job.passes > 0 ? job.first_pass_at : now;
  const Finished event{.ns = job.ref,
                       .outcome = outcome,
                       .lag = first_pass_at - job.first_seen,
                       .duration = now - first_pass_at,
                       .pass_duration = job.pass ? now - job.last_pass_at : Duration::zero()};
  // Also when someone else finalized it just as we did, or our reply was lost.
  if (outcome != Outcome::kAbandoned && job.passes > 0) orphan_check_.Add(job.ref);
  job.pass.reset();
  job.early_pods.Reset();
  job.booking.Reset();
  if (std::exchange(job.blockage, nullptr)) --jobs_.blocked;
  job.object.Forget();
  context_.observer.OnFinished(event);
}

void Engine::Drop(Job& job) {
  auto entry = jobs_.by_name.extract(job.ref.name);
  // The watch often reports our finalize before its reply does. That write names
  // the UID, so it is harmless, and cancelling it would cost a connection.
  if (job.finalizing) {
    departing_[&job] = std::move(entry.mapped());
  } else {
    Finish(job, Outcome::kGone);
  }
}

}  // namespace nsctl::core
