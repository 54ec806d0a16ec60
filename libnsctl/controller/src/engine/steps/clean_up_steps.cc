#include "engine/steps/clean_up_steps.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/abbreviate.h"
#include "engine/steps/attempt.h"
#include "engine/steps/step_calls.h"

namespace nsctl::controller {
namespace {

// These go ahead of the backlog, so a caller's request may wait behind this many.
constexpr int kMostFinalizerWrites = 64;
// A live namespace has no protection until its write succeeds, so that never backs off far.
constexpr Backoff kFinalizerWriteBackoff{.base = std::chrono::milliseconds(100),
                                         .max = std::chrono::seconds(30)};
constexpr Duration kFinalizerWarningInterval = std::chrono::minutes(1);
constexpr std::size_t kMostStepErrorBytes = 1000;

absl::Status AwaitsStep(const CleanUpStep& step, std::string_view why) {
  return absl::UnavailableError(fmt::format("clean-up step {} {}", step.finalizer, why));
}

}  // namespace

StepSelectors::StepSelectors(const ControllerConfig& config)
    : steps_(config.clean_up_steps),
      allowed_(*kube::LabelSelector::Parse(config.namespace_selector)) {
  for (const CleanUpStep& step : steps_) {
    selectors_.push_back(*kube::LabelSelector::Parse(step.label_selector));
  }
}

bool StepSelectors::Selects(std::size_t step, const kube::Labels& labels) const {
  return !steps_[step].retired && allowed_.Matches(labels) && selectors_[step].Matches(labels);
}

bool StepSelectors::AnyComesBeforeContent(const kube::Labels& labels) const {
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    if (steps_[step].before_content && Selects(step, labels)) return true;
  }
  return false;
}

absl::Status StepSelectors::CheckOnStandby(const kube::NamespaceState& state) const {
  for (std::size_t index = 0; index < steps_.size(); ++index) {
    const CleanUpStep& step = steps_[index];
    if (!Selects(index, state.labels)) continue;
    if (step.before_content) return AwaitsStep(step, "comes first, and only the leader runs it");
    if (std::ranges::count(state.metadata_finalizers, step.finalizer) == 0) {
      return AwaitsStep(step, "has yet to get its finalizer from the leader");
    }
  }
  return absl::OkStatus();
}

CleanUpSteps::CleanUpSteps(Context& context, const Requests& requests, Receipts& receipts)
    : context_(context),
      requests_(requests),
      receipts_(receipts),
      write_slots_(context.clock, kMostFinalizerWrites) {
  for (const CleanUpStep& step : steps_) job_slots_.emplace_back(context.clock, step.concurrency);
}

CleanUpSteps::~CleanUpSteps() {
  for (const auto& [uid, ns] : namespaces_) TellCallers(ns);
}

void CleanUpSteps::OnVersion(const kube::ObjectMeta& meta, std::string_view json) {
  if (Namespace* const ns = Learn(meta, json)) {
    ns->listed = true;
    Reconcile(*ns);
  }
}

// The watch often reports our last write before its reply does, and cancelling that would cost a
// connection.
void CleanUpSteps::OnRemoved(const std::string& uid) {
  const auto found = namespaces_.find(uid);
  if (found == namespaces_.end()) return;
  Namespace& ns = found->second;
  ns.removed = ns.terminating = true;
  ns.finalizers.clear();
  ns.callers.clear();
  Reconcile(ns);
}

void CleanUpSteps::OnGap() {
  for (auto& [uid, ns] : namespaces_) ns.listed = false;
}

// One that a caller brought may be younger than the list.
void CleanUpSteps::OnListed() {
  std::erase_if(namespaces_, [](const auto& entry) {
    return !entry.second.listed && entry.second.callers.empty();
  });
}

std::optional<std::string> CleanUpSteps::ContentWaitsFor(const std::string& uid) const {
  const auto found = namespaces_.find(uid);
  for (std::size_t step = 0; found != namespaces_.end() && step < steps_.size(); ++step) {
    if (steps_[step].before_content && Has(found->second, step)) return steps_[step].finalizer;
  }
  return std::nullopt;
}

void CleanUpSteps::OnRequested(const std::string& uid) {
  const auto found = namespaces_.find(uid);
  if (found == namespaces_.end() || !IsUrgent(found->second)) return;
  Namespace& ns = found->second;
  if (ns.write == Namespace::Write::kQueued) QueueWrite(ns);
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    if (ns.jobs[step].state == Job::State::kQueued) QueueJob(ns, step);
  }
}

StepsReadiness CleanUpSteps::Prepare(std::string_view json, std::function<void()> on_news) {
  const absl::StatusOr<kube::ObjectMeta> meta = reader_.Object(json);
  Namespace* const ns = meta.ok() ? Learn(*meta, json) : nullptr;
  if (ns == nullptr) return {absl::DataLossError("the reply is not a namespace")};
  StepsReadiness readiness;
  for (std::size_t index = 0; !ns->terminating && index < steps_.size(); ++index) {
    const CleanUpStep& step = steps_[index];
    const Job& job = ns->jobs[index];
    if (!job.selected) continue;
    if (!Has(*ns, index)) {
      readiness.status.Update(AwaitsStep(step, "has yet to get its finalizer on the namespace"));
    } else if (step.before_content && job.state != Job::State::kSucceeded) {
      readiness.status.Update(
          AwaitsStep(step, job.error.empty() ? "has yet to finish" : "failed: " + job.error));
    }
  }
  const std::uint64_t serial = next_caller_++;
  ns->callers[serial] = std::move(on_news);
  readiness.interest.emplace([this, alive = std::weak_ptr(alive_), uid = meta->uid, serial] {
    if (alive.expired()) return;
    const auto found = namespaces_.find(uid);
    if (found != namespaces_.end() && found->second.callers.erase(serial) > 0) {
      Reconcile(found->second);
    }
  });
  Reconcile(*ns);
  return readiness;
}

CleanUpSteps::Namespace* CleanUpSteps::Learn(const kube::ObjectMeta& meta, std::string_view json) {
  if (steps_.empty() || meta.name.empty() || meta.uid.empty() || meta.resource_version.empty()) {
    return nullptr;
  }
  Namespace& ns = namespaces_[meta.uid];
  if (ns.removed || (ns.terminating && !meta.terminating)) return &ns;
  ns.ref = {meta.name, meta.uid};
  ns.resource_version = meta.resource_version;
  ns.finalizers = meta.finalizers;
  ns.terminating = meta.terminating;
  ns.jobs.resize(steps_.size());
  if (ns.terminating) return &ns;
  const kube::Labels labels = reader_.Namespace(json).labels;
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    ns.jobs[step].selected = selectors_.Selects(step, labels);
  }
  return &ns;
}

// It may erase `ns`.
void CleanUpSteps::Reconcile(Namespace& ns) {
  bool is_needed = !ns.callers.empty();
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    Job& job = ns.jobs[step];
    if (IsDue(ns, step)) {
      is_needed = true;
      if (job.state == Job::State::kIdle) QueueJob(ns, step);
    } else if (job.state != Job::State::kIdle) {
      // If it lives on, a later deletion needs the step again.
      job = {.selected = job.selected};
    }
  }
  if (ns.write == Namespace::Write::kIdle && WantedFinalizers(ns) != ns.finalizers) QueueWrite(ns);
  if (!is_needed && ns.write == Namespace::Write::kIdle) namespaces_.erase(std::string(ns.ref.uid));
}

bool CleanUpSteps::Has(const Namespace& ns, std::size_t step) const {
  return std::ranges::count(ns.finalizers, steps_[step].finalizer) > 0;
}

// Once it is being deleted, its finalizers decide and its labels do not. So none is stranded.
bool CleanUpSteps::IsDue(const Namespace& ns, std::size_t step) const {
  if (ns.terminating) return Has(ns, step);
  return steps_[step].before_content && ns.jobs[step].selected && !ns.callers.empty();
}

std::vector<std::string> CleanUpSteps::WantedFinalizers(const Namespace& ns) const {
  std::vector<std::string> wanted = ns.finalizers;
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    const Job& job = ns.jobs[step];
    if (ns.terminating ? job.state == Job::State::kSucceeded : !job.selected) {
      std::erase(wanted, steps_[step].finalizer);
    } else if (!ns.terminating && !Has(ns, step)) {
      wanted.push_back(steps_[step].finalizer);
    }
  }
  return wanted;
}

bool CleanUpSteps::IsUrgent(const Namespace& ns) const {
  return HighestPriority(requests_, ns.ref.uid) == DeletePriority::kUrgent;
}

// A step may have only the hold, so these requests are dated before the backlog. The slots keep
// them few.
Handle CleanUpSteps::Send(Namespace& ns, kube::Call call,
                          std::function<void(const kube::Reply&)> done) {
  call.priority =
      PlaceInLine(IsUrgent(ns) ? DeletePriority::kUrgent : DeletePriority::kNormal, began_at_);
  return context_.client.Send(std::move(call), std::move(done));
}

Handle CleanUpSteps::Read(Namespace& ns, std::function<void(const kube::Reply&)> done) {
  return Exchange(ns, {.request = {.target = kube::NamespacePath(ns.ref.name)}}, std::move(done));
}

// Learns from a reply that is the Namespace. If that has gone, `done` does not run.
Handle CleanUpSteps::Exchange(Namespace& ns, kube::Call call,
                              std::function<void(const kube::Reply&)> done) {
  return Send(ns, std::move(call), [this, &ns, done = std::move(done)](kube::Reply reply) {
    const absl::StatusOr<kube::ObjectMeta> meta =
        reply.status.ok() ? reader_.Object(reply.body) : reply.status;
    if (ns.removed || kube::SaysObjectIsGone(reply) || (meta.ok() && meta->uid != ns.ref.uid)) {
      TellCallers(ns);
      namespaces_.erase(std::string(ns.ref.uid));
      return;
    }
    reply.status = meta.status();
    if (meta.ok()) Learn(*meta, reply.body);
    done(reply);
  });
}

void CleanUpSteps::QueueJob(Namespace& ns, std::size_t step) {
  Job& job = ns.jobs[step];
  job.state = Job::State::kQueued;
  job.slot = job_slots_[step].Await(IsUrgent(ns), [this, &ns, step] { BeginJob(ns, step); });
}

// A step usually acts by name, and the watch may be behind. So each attempt follows a read that
// shows this UID still waiting for it (safety rule 4). A leader that has lost its lease cannot send
// that read.
void CleanUpSteps::BeginJob(Namespace& ns, std::size_t step) {
  Job& job = ns.jobs[step];
  job.state = Job::State::kAtWork;
  job.activity = Read(ns, [this, &ns, &job, step](const kube::Reply& reply) {
    if (!reply.status.ok()) {
      Warn(fmt::format("cannot read namespace {} for its clean-up step", ns.ref.name),
           reply.status);
      return RetryJob(ns, step,
                      kFinalizerWriteBackoff.After(job.failed_reads++, context_.random()));
    }
    job.failed_reads = 0;
    if (IsDue(ns, step)) {
      job.activity =
          AttemptStep(context_.clock, steps_[step], ns.ref,
                      [this, &ns, step, began = context_.clock.Now()](const absl::Status& status) {
                        OnAttemptEnded(ns, step, began, status);
                      });
    }
    Reconcile(ns);
  });
}

void CleanUpSteps::OnAttemptEnded(Namespace& ns, std::size_t step, TimePoint began,
                                  const absl::Status& status) {
  Job& job = ns.jobs[step];
  job.activity.Reset();
  StepAttempted event{.ns = ns.ref,
                      .finalizer = steps_[step].finalizer,
                      .status = status,
                      .attempt = job.failures + 1,
                      .duration = context_.clock.Now() - began};
  if (status.ok()) {
    job.state = Job::State::kSucceeded;
    job.slot.Reset();
    TellCallers(ns);
    Reconcile(ns);
  } else {
    const Backoff backoff{context_.config.backoff.base, context_.config.backoff.max};
    event.retry_in = backoff.After(job.failures++, context_.random());
    const std::string error = text::Abbreviate(
        status.message().empty() ? status.ToString() : MessageOf(status), kMostStepErrorBytes);
    if (std::exchange(job.error, error) != error) job.error_is_recorded = false;
    receipts_.OnStepFailed(ns.ref.uid, event.finalizer, error);
    RecordFailure(ns, step, event.retry_in);
  }
  context_.observer.OnStepAttempted(event);
}

// If this write fails, the step's next failure repeats it.
void CleanUpSteps::RecordFailure(Namespace& ns, std::size_t step, Duration retry_in) {
  Job& job = ns.jobs[step];
  if (job.error_is_recorded || !ns.terminating) return RetryJob(ns, step, retry_in);
  const auto on_written = [this, &ns, &job, step, retry_in](const kube::Reply& reply) {
    job.error_is_recorded = reply.status.ok();
    RetryJob(ns, step, retry_in);
  };
  job.activity = Read(ns, [this, &ns, &job, step, retry_in, on_written](const kube::Reply& reply) {
    std::optional<kube::Call> call = RecordFailureCall(ns.ref, reply.body, steps_[step].finalizer,
                                                       job.error, context_.clock.WallNow());
    if (!call) return RetryJob(ns, step, retry_in);
    job.activity = Send(ns, *std::move(call), on_written);
  });
}

// It waits without a slot, so that steps that keep failing do not hold up the others.
void CleanUpSteps::RetryJob(Namespace& ns, std::size_t step, Duration delay) {
  Job& job = ns.jobs[step];
  job.slot.Reset();
  job.activity = context_.clock.Schedule(delay, [this, &ns, step] { QueueJob(ns, step); });
}

void CleanUpSteps::QueueWrite(Namespace& ns) {
  ns.write = Namespace::Write::kQueued;
  ns.write_slot = write_slots_.Await(IsUrgent(ns), [this, &ns] {
    ns.write = Namespace::Write::kAtWork;
    if (ns.write_failures == 0) return Write(ns);
    // The version may have moved on, and the watch may be silent.
    ns.write_activity = Read(ns, [this, &ns](const kube::Reply& reply) {
      reply.status.ok() ? Write(ns) : OnWriteFailed(ns, reply.status);
    });
  });
}

void CleanUpSteps::Write(Namespace& ns) {
  const std::vector<std::string> wanted = WantedFinalizers(ns);
  if (wanted == ns.finalizers) return EndWrite(ns);
  const auto on_reply = [this, &ns, before = ns.finalizers](const kube::Reply& reply) {
    if (!reply.status.ok()) return OnWriteFailed(ns, reply.status);
    if (ns.finalizers != before) return EndWrite(ns);
    // The write that removes a Namespace is answered with its last stored version.
    ns.write_activity = Read(ns, [this, &ns](const kube::Reply& again) {
      if (!again.status.ok()) return OnWriteFailed(ns, again.status);
      if (WantedFinalizers(ns) == ns.finalizers) return EndWrite(ns);
      OnWriteFailed(ns, absl::AbortedError("a webhook has undone the change"));
    });
  };
  ns.write_activity =
      Exchange(ns, SetFinalizersCall(ns.ref, ns.resource_version, wanted), on_reply);
}

void CleanUpSteps::OnWriteFailed(Namespace& ns, const absl::Status& error) {
  if (kube::HttpCodeOf(error) != 409) {
    Warn("cannot change the finalizers of clean-up steps on namespace " + ns.ref.name, error);
  }
  ns.write_slot.Reset();
  const Duration delay = kFinalizerWriteBackoff.After(ns.write_failures++, context_.random());
  ns.write_activity = context_.clock.Schedule(delay, [this, &ns] { QueueWrite(ns); });
}

void CleanUpSteps::EndWrite(Namespace& ns) {
  ns.write = Namespace::Write::kIdle;
  ns.write_failures = 0;
  ns.write_slot.Reset();
  TellCallers(ns);
  Reconcile(ns);
}

void CleanUpSteps::TellCallers(const Namespace& ns) {
  for (const auto& [serial, on_news] : ns.callers) on_news();
}

void CleanUpSteps::Warn(const std::string& trouble, const absl::Status& error) {
  const TimePoint now = context_.clock.Now();
  if (now < quiet_until_) return;
  quiet_until_ = now + kFinalizerWarningInterval;
  context_.observer.OnWarning(fmt::format("{}: {}; retrying", trouble, MessageOf(error)));
}

}  // namespace nsctl::controller
