// Bridges the host's threads and the core's strand.
#include "nsctl/controller.h"

#include <atomic>
#include <future>
#include <map>
#include <thread>

#include "deletion/deletion_requests.h"
#include "deletion/pending_answer.h"
#include "engine/observer_link.h"
#include "engine/supervisor.h"
#include "nsctl/blocking.h"

namespace nsctl {
namespace {

// Shared by the Controller and the strand. The supervisor keeps it alive until
// it has stopped, so the Controller may go first.
struct ControllerRun {
  explicit ControllerRun(Observer* target) : observer(target) {}

  using Answer = std::shared_ptr<deletion::PendingAnswer>;

  void Delete(std::uint64_t serial, const NamespaceRef& ns, Duration patience,
              DeletePriority priority, const Answer& answer) {
    if (!requests) return answer->Give(refusal);
    if (!answer->IsWanted()) return;
    calls[serial] = {
        answer, requests->Start(ns, patience, priority, [this, serial, answer](const auto& result) {
          calls.erase(serial);
          answer->Give(result);
        })};
  }

  void RefuseDeletes(const absl::Status& cause) {
    if (!requests) return;
    refusal = absl::CancelledError("the controller has stopped" +
                                   (cause.ok() ? "" : ": " + text::MessageOf(cause)));
    for (auto& [serial, call] : calls) call.work.Reset();
    requests.reset();
    for (const auto& [serial, call] : std::exchange(calls, {})) call.answer->Give(refusal);
  }

  struct Call {
    Answer answer;
    Handle work;
  };

  ObserverLink observer;
  std::promise<absl::Status> promise;
  std::atomic<std::uint64_t> next_serial = 0;
  // The rest belongs to the strand.
  std::unique_ptr<controller::Supervisor> supervisor;
  std::optional<deletion::DeletionRequests> requests;
  std::map<std::uint64_t, Call> calls;
  absl::Status refusal;
  // The Controller has gone, so no more calls can come.
  bool released = false;
};

// No step begins once the Controller has been destroyed.
ControllerConfig WithStepsLinked(ControllerConfig config, ObserverLink& link) {
  for (CleanUpStep& step : config.clean_up_steps) {
    step.run = [&link, run = std::move(step.run)](const NamespaceRef& ns, CleanUpStep::Done done) {
      Handle work;
      link.UnlessCut([&] { work = run(ns, std::move(done)); });
      return work;
    };
  }
  return config;
}

}  // namespace

class Controller::Impl {
 public:
  Impl(Connection connection, const ControllerConfig& config, Observer* observer)
      : clock_(connection.clock),
        run_(std::make_shared<ControllerRun>(observer)),
        result_(run_->promise.get_future()) {
    clock_->Post([run = run_, connection = std::move(connection),
                  config = WithStepsLinked(deletion::WithLocalDefaults(config), run_->observer)] {
      run->supervisor = std::make_unique<controller::Supervisor>(
          connection, config, run->observer, [run, clock = connection.clock](absl::Status status) {
            clock->Post([run, status] {
              run->RefuseDeletes(status);
              run->supervisor.reset();
              run->observer.OnStopped(status);
              run->promise.set_value(status);
            });
          });
      run->requests.emplace(*run->supervisor, config);
    });
  }

  ~Impl() {
    Stop();
    if (thread_.joinable()) {
      clock_->Post([run = run_] { run->released = true; });
      thread_.join();
    }
    run_->observer.Cut();
  }

  void DriveOnOwnThread(std::unique_ptr<EventLoop> loop) {
    loop_ = std::move(loop);
    // It outlasts a stop, since a later Delete must still be answered.
    thread_ = std::thread(
        [this] { loop_->RunUntil([this] { return run_->released && !run_->supervisor; }); });
  }

  void Stop() {
    clock_->Post([weak = std::weak_ptr(run_)] {
      const auto run = weak.lock();
      if (!run || !run->supervisor) return;
      run->RefuseDeletes(absl::OkStatus());
      run->supervisor->Stop(absl::OkStatus());
    });
  }

  Handle Delete(NamespaceRef ns, Duration patience, DeletePriority priority,
                std::function<void(absl::StatusOr<Explanation>)> done) {
    const auto answer = std::make_shared<deletion::PendingAnswer>(std::move(done));
    const std::uint64_t serial = run_->next_serial++;
    Handle call(
        [answer, serial, weak_run = std::weak_ptr(run_), weak_clock = std::weak_ptr(clock_)] {
          answer->Withdraw([&] {
            const auto clock = weak_clock.lock();
            if (!clock) return;
            clock->Post([weak_run, serial] {
              if (const auto run = weak_run.lock()) run->calls.erase(serial);
            });
          });
        });
    clock_->Post([run = run_, serial, ns = std::move(ns), patience, priority, answer] {
      run->Delete(serial, ns, patience, priority, answer);
    });
    return call;
  }

  void SetLimits(const ClientConfig& limits) {
    clock_->Post([run = run_, limits] {
      if (run->supervisor)
        run->supervisor->SetLimits(limits.qps, limits.burst, limits.max_in_flight);
    });
  }

  absl::Status Wait() const { return std::shared_future(result_).get(); }

 private:
  // First, because it must outlive the connection.
  std::unique_ptr<EventLoop> loop_;
  std::shared_ptr<Clock> clock_;
  std::shared_ptr<ControllerRun> run_;
  std::shared_future<absl::Status> result_;
  std::thread thread_;
};

absl::StatusOr<std::unique_ptr<Controller>> Controller::Start(const ClusterConfig& cluster,
                                                              const ControllerConfig& config,
                                                              Observer* observer) {
  auto loop = EventLoop::Open(cluster);
  if (!loop.ok()) return loop.status();
  auto controller = Start((*loop)->connection(), config, observer);
  if (controller.ok()) (*controller)->impl_->DriveOnOwnThread(*std::move(loop));
  return controller;
}

absl::StatusOr<std::unique_ptr<Controller>> Controller::Start(Connection connection,
                                                              const ControllerConfig& config,
                                                              Observer* observer) {
  if (auto status = Validate(config); !status.ok()) return status;
  if (!connection.clock || !connection.transport) {
    return absl::InvalidArgumentError("the connection needs both a clock and a transport");
  }
  return std::unique_ptr<Controller>(
      new Controller(std::make_unique<Impl>(std::move(connection), config, observer)));
}

Controller::Controller(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Controller::~Controller() = default;

void Controller::Stop() { impl_->Stop(); }
absl::Status Controller::Wait() { return impl_->Wait(); }

Handle Controller::Delete(NamespaceRef ns, Duration patience,
                          std::function<void(absl::StatusOr<Explanation>)> done) {
  return Delete(std::move(ns), patience, DeletePriority::kNormal, std::move(done));
}

Handle Controller::Delete(NamespaceRef ns, Duration patience, DeletePriority priority,
                          std::function<void(absl::StatusOr<Explanation>)> done) {
  return impl_->Delete(std::move(ns), patience, priority, std::move(done));
}

absl::Status Controller::SetLimits(double qps, int burst, int max_in_flight) {
  const ClientConfig limits{.qps = qps, .burst = burst, .max_in_flight = max_in_flight};
  absl::Status valid = Validate({.client = limits});
  if (valid.ok()) impl_->SetLimits(limits);
  return valid;
}

}  // namespace nsctl
