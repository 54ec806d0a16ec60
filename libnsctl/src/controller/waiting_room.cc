#include "controller/waiting_room.h"

namespace nsctl::core {
namespace {

// One poll serves every namespace that waits for an API.
constexpr Duration kDiscoveryPoll = std::chrono::seconds(3);

bool LastBlockerWent(const Blockage& blockage) {
  return !blockage.watched.empty() && std::ranges::all_of(blockage.watched, [](const auto& entry) {
    return entry.second.removed >= entry.second.objects;
  });
}

}  // namespace

void WaitingRoom::Admit(Job& job, const PassResult& result) {
  const Findings& findings = result.findings;
  Blocked event = Summarize(findings);
  if (!result.write_error.ok()) {
    event.reason = std::max(event.reason, BlockReason::kRequestFailed);
    event.message += (event.message.empty() ? "" : "; ") +
                     ("cannot write the namespace: " + MessageOf(result.write_error));
  }
  if (!job.blockage) {
    job.blockage = std::make_unique<Blockage>();
    ++jobs_.blocked;
  }
  Blockage& blockage = *job.blockage;
  if (event.objects_remaining > 0 && event.objects_remaining < blockage.objects)
    blockage.failures = 0;
  event.changed = event.message != blockage.message;
  blockage.reason = event.reason;
  blockage.message = event.message;
  blockage.objects = event.objects_remaining;
  blockage.content_pending = !findings.leftovers.empty() || !findings.discovery.ok();
  blockage.types = {"pods"};
  for (const Leftover& leftover : findings.leftovers) blockage.types.insert(leftover.type->Name());
  blockage.dead_apis =
      findings.discovery.ok() ? (*findings.discovery)->DeadApis() : std::vector<std::string>();
  if (!blockage.dead_apis.empty() && !discovery_poll_) PollDiscoveryAfter(kDiscoveryPoll);

  const Coverage coverage = WatchBlockers(job, findings);
  const BackoffConfig& backoff = context_.config.backoff;
  const bool failed = !result.write_error.ok() || !findings.discovery.ok();
  const TimePoint now = context_.clock.Now();
  if (LastBlockerWent(blockage)) {
    fresh_.Book(job, now);
  } else if (coverage == Coverage::kWatched && !failed && !blockage.stirred) {
    retries_.Book(job, now + Backoff({backoff.max, backoff.max}, 0, context_.random));
  } else if (coverage == Coverage::kNewlyWatched && !failed && event.changed) {
    retries_.Book(job, now + Backoff(backoff, 0, context_.random));
  } else {
    retries_.Book(job, now + Backoff(backoff, blockage.failures++, context_.random));
  }
  event.ns = job.ref;
  event.pass_duration = now - job.last_pass_at;
  event.retry_in = job.due - now;
  context_.observer.OnBlocked(event);
}

WaitingRoom::Coverage WaitingRoom::WatchBlockers(Job& job, const Findings& findings) {
  Coverage coverage = Coverage::kWatched;
  auto earlier = std::exchange(job.blockage->watched, {});
  auto& watched = job.blockage->watched;
  for (const Leftover& leftover : findings.leftovers) {
    const std::string name = leftover.type->Name();
    if (!leftover.error.ok()) {
      coverage = Coverage::kUnwatched;
      continue;
    }
    // Moving the node keeps the entry where its subscription expects it.
    if (auto kept = earlier.extract(name); kept && !kept.mapped().lost) {
      watched.insert(std::move(kept)).position->second.objects = leftover.tally->objects;
      continue;
    }
    Blockage::Watched& entry = watched[name];
    auto subscription = watches_.Subscribe(
        *leftover.type, job.ref.name, leftover.tally->resource_version,
        [this, &job, &entry](BlockerWatches::Change change) { OnChange(job, entry, change); });
    coverage = std::max(coverage, subscription ? Coverage::kNewlyWatched : Coverage::kUnwatched);
    entry.objects = leftover.tally->objects;
    if (subscription) {
      entry.subscription = *std::move(subscription);
    } else if (context_.config.sweep.watch_blockers) {
      entry.lost = true;
      entry.subscription = polls_.Subscribe(leftover.type, job.ref.name, [this, &job, &entry] {
        entry.removed = entry.objects - 1;
        OnChange(job, entry, BlockerWatches::Change::kObjectRemoved);
      });
    } else {
      watched.erase(name);
    }
  }
  return coverage;
}

void WaitingRoom::OnChange(Job& job, Blockage::Watched& watched, BlockerWatches::Change change) {
  Blockage& blockage = *job.blockage;
  const bool removed = change == BlockerWatches::Change::kObjectRemoved;
  watched.lost = watched.lost || change == BlockerWatches::Change::kWatchLost;
  watched.removed += removed ? 1 : 0;
  const bool first_news = !std::exchange(blockage.stirred, true);
  if (job.pass) return;
  const TimePoint now = context_.clock.Now();
  if (job.due <= now && !(removed && LastBlockerWent(blockage))) return;
  if (LastBlockerWent(blockage)) return fresh_.Book(job, now);
  if (!first_news && !(removed && watched.removed == 1)) return;
  // The conditions are out of date. Removals are finite, so they need no backoff,
  // only time in proportion to what a recheck has to read.
  const BackoffConfig& backoff = context_.config.backoff;
  const TimePoint due = now + (removed ? backoff.base + std::chrono::milliseconds(blockage.objects)
                                       : Backoff(backoff, blockage.failures++, context_.random));
  if (due < job.due) retries_.Book(job, due);
}

void WaitingRoom::RetryFailures() {
  const TimePoint now = context_.clock.Now();
  for (const auto& [name, job] : jobs_.by_name) {
    if (!job->blockage || job->pass || job->due <= now) continue;
    if (job->blockage->reason >= BlockReason::kRequestFailed && job->blockage->dead_apis.empty()) {
      retries_.Book(*job, now);
    }
  }
}

void WaitingRoom::PollDiscoveryAfter(Duration delay) {
  discovery_poll_ = context_.clock.Schedule(delay, [this] {
    discovery_poll_ =
        discovery_.Get(context_.clock.Now() - kDiscoveryPoll / 2,
                       [this](absl::StatusOr<SnapshotRef> snapshot) { OnPolled(snapshot); });
  });
}

void WaitingRoom::OnPolled(const absl::StatusOr<SnapshotRef>& snapshot) {
  discovery_poll_.reset();
  if (!snapshot.ok()) return PollDiscoveryAfter(kDiscoveryPoll);
  const std::vector<std::string> dead = (*snapshot)->DeadApis();
  bool anyone_waits = false;
  for (const auto& [name, job] : jobs_.by_name) {
    if (!job->blockage || job->blockage->dead_apis.empty()) continue;
    anyone_waits = true;
    if (!job->pass && job->blockage->dead_apis != dead) fresh_.Book(*job, context_.clock.Now());
  }
  // Legacy discovery takes a request for each group, so it is asked less often.
  const Duration spacing = (*snapshot)->found.requests * std::chrono::milliseconds(200);
  if (anyone_waits) PollDiscoveryAfter(std::max(kDiscoveryPoll, spacing));
}

}  // namespace nsctl::core
