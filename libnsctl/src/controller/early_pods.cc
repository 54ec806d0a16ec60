#include "controller/early_pods.h"

#include "controller/pass.h"
#include "controller/purge.h"

namespace nsctl::core {

void EarlyPods::Add(const Job& job) {
  if (!context_.config.sweep.early_pods || context_.config.hold == Duration::zero()) return;
  queue_.push_back(job.ref.name);
  if (!gathering_) Release();
}

// The first of a run goes at once; the rest go in groups, which share one
// identity check.
void EarlyPods::Release() {
  gathering_.reset();
  if (released_ == queue_.size()) return;
  released_ = queue_.size();
  SendSoon();
  const Duration interval = std::min(context_.config.sweep.linger / 2, context_.config.hold / 4);
  gathering_ = context_.clock.Schedule(interval, [this] { Release(); });
}

void EarlyPods::SendSoon() {
  if (released_ == 0) return;
  sending_ = context_.clock.Schedule(Duration::zero(), [this] {
    for (; released_ > 0 && in_flight_ < context_.config.workers; --released_, queue_.pop_front()) {
      Job* const job = jobs_.Find(queue_.front());
      if (job != nullptr && job->passes == 0 && !job->early_pods_pending) Send(*job);
    }
  });
}

void EarlyPods::Send(Job& job) {
  if (stalls_.StalledLately(*pods_)) return;
  const PurgeOrder order{.type = pods_,
                         .ns = job.ref.name,
                         .may_be_stale = true,
                         .gate = identity_.GateFor(job, queue_)};
  ++in_flight_;
  job.early_pods_pending = true;
  auto request = std::make_shared<Handle>(context_.client.Send(
      DeleteCollectionCall(context_, order), [this, &job](const kube::Reply& reply) {
        stalls_.Record(*pods_, reply.latency);
        job.early_pods.Reset();
        if (job.pass) job.pass->OnEarlyPodsDeleted();
      }));
  job.early_pods = Handle([this, &job, request] {
    job.early_pods_pending = false;
    --in_flight_;
    SendSoon();
  });
}

}  // namespace nsctl::core
