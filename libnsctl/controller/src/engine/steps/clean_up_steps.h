// Keeps each clean-up step's finalizer on the live namespaces that match, runs the step when one is
// deleted, and then removes that finalizer. The finalizers are its only lasting state (safety rule
// 7).
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "engine/context.h"
#include "engine/receipts/receipts.h"
#include "engine/requests.h"
#include "engine/steps/slots.h"
#include "kube/reader.h"

namespace nsctl::controller {

// Which steps a namespace is to have. It needs no engine, so a standby can ask too.
class StepSelectors {
 public:
  // `config` must be valid, and outlive this.
  explicit StepSelectors(const ControllerConfig& config);

  bool Selects(std::size_t step, const kube::Labels& labels) const;
  bool AnyComesBeforeContent(const kube::Labels& labels) const;
  // Unavailable if a DELETE of this live namespace would cheat a step that only the leader can
  // serve.
  absl::Status CheckOnStandby(const kube::NamespaceState& state) const;

 private:
  const std::vector<CleanUpStep>& steps_;
  kube::LabelSelector allowed_;
  std::vector<kube::LabelSelector> selectors_;
};

// What the steps say to a caller that is about to delete a live namespace.
struct StepsReadiness {
  // Unavailable, with the reason, until the DELETE may be sent.
  absl::Status status;
  // Keeps the steps that come before the content running, and their success in mind. If it is set,
  // the caller is told when to ask again. It may outlive the steps.
  std::optional<Handle> interest;
};

class CleanUpSteps {
 public:
  // All three must outlive this.
  CleanUpSteps(Context& context, const Requests& requests, Receipts& receipts);
  CleanUpSteps(const CleanUpSteps&) = delete;
  CleanUpSteps& operator=(const CleanUpSteps&) = delete;
  ~CleanUpSteps();

  // From the informer. A version may be older than one that a request has shown.
  void OnVersion(const kube::ObjectMeta& meta, std::string_view json);
  void OnRemoved(const std::string& uid);
  void OnGap();
  void OnListed();

  // It has a step's finalizer that must go before its content may. Waiting for the finalizer, and
  // not only for the step, means that no restart runs the step again without the content.
  std::optional<std::string> ContentWaitsFor(const std::string& uid) const;

  // Its priority may have risen.
  void OnRequested(const std::string& uid);

  // `json` is a live Namespace that has just been read. `on_news` must not call back.
  StepsReadiness Prepare(std::string_view json, std::function<void()> on_news);

 private:
  // One step for one namespace.
  struct Job {
    enum class State : std::uint8_t { kIdle, kQueued, kAtWork, kSucceeded };

    State state = State::kIdle;
    // The namespace's labels ask for it.
    bool selected = false;
    int failures = 0;
    int failed_reads = 0;
    std::string error;
    bool error_is_recorded = false;
    Handle slot;
    Handle activity;
  };

  // Kept only while there is something to do, or to remember for a caller.
  struct Namespace {
    enum class Write : std::uint8_t { kIdle, kQueued, kAtWork };

    NamespaceRef ref;
    std::string resource_version;
    std::vector<std::string> finalizers;
    bool terminating = false;
    bool listed = true;
    // It has gone, and only a write is still to be answered.
    bool removed = false;
    // One for each step.
    std::vector<Job> jobs;
    // By serial.
    std::map<std::uint64_t, std::function<void()>> callers;

    Write write = Write::kIdle;
    int write_failures = 0;
    Handle write_slot;
    Handle write_activity;
  };

  Namespace* Learn(const kube::ObjectMeta& meta, std::string_view json);
  void Reconcile(Namespace& ns);
  bool Has(const Namespace& ns, std::size_t step) const;
  bool IsDue(const Namespace& ns, std::size_t step) const;
  std::vector<std::string> WantedFinalizers(const Namespace& ns) const;
  bool IsUrgent(const Namespace& ns) const;
  Handle Send(Namespace& ns, kube::Call call, std::function<void(const kube::Reply&)> done);
  Handle Read(Namespace& ns, std::function<void(const kube::Reply&)> done);
  Handle Exchange(Namespace& ns, kube::Call call, std::function<void(const kube::Reply&)> done);

  void QueueJob(Namespace& ns, std::size_t step);
  void BeginJob(Namespace& ns, std::size_t step);
  void OnAttemptEnded(Namespace& ns, std::size_t step, TimePoint began, const absl::Status& status);
  void RecordFailure(Namespace& ns, std::size_t step, Duration retry_in);
  void RetryJob(Namespace& ns, std::size_t step, Duration delay);

  void QueueWrite(Namespace& ns);
  void Write(Namespace& ns);
  void OnWriteFailed(Namespace& ns, const absl::Status& error);
  void EndWrite(Namespace& ns);
  static void TellCallers(const Namespace& ns);
  void Warn(const std::string& trouble, const absl::Status& error);

  Context& context_;
  const std::vector<CleanUpStep>& steps_ = context_.config.clean_up_steps;
  const StepSelectors selectors_{context_.config};
  const Requests& requests_;
  Receipts& receipts_;
  kube::Reader reader_;
  const TimePoint began_at_ = context_.clock.Now();
  // No warning is given before this.
  TimePoint quiet_until_ = TimePoint::min();
  std::uint64_t next_caller_ = 0;
  // One for each step.
  std::deque<Slots> job_slots_;
  Slots write_slots_;
  // By UID. Declared after the slots that they hold.
  std::map<std::string, Namespace> namespaces_;
  // Tells a caller's Handle that this still exists.
  const std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace nsctl::controller
