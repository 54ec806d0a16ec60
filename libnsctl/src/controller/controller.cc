// Bridges the host's threads and the core's strand.
#include "nsctl/controller.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <future>
#include <thread>

#include "controller/observer_link.h"
#include "controller/supervisor.h"
#include "net/http/event_loop.h"

namespace nsctl {
namespace {

// Fills in what the core may not look up for itself.
ControllerConfig WithLocalDefaults(ControllerConfig config) {
  std::random_device entropy;
  if (!config.random_seed) config.random_seed = entropy();
  if (config.leader_election.identity.empty()) {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    config.leader_election.identity =
        fmt::format("{}_{:08x}{:08x}", host.data(), entropy(), entropy());
  }
  return config;
}

// Shared by the Controller and the strand. The supervisor keeps it alive until
// it has stopped, so the Controller may go first.
struct ControllerRun {
  explicit ControllerRun(Observer* target) : observer(target) {}

  ObserverLink observer;
  std::promise<absl::Status> promise;
  // These two belong to the strand.
  std::unique_ptr<controller::Supervisor> supervisor;
  bool over = false;
};

}  // namespace

class Controller::Impl {
 public:
  Impl(Connection connection, const ControllerConfig& config, Observer* observer)
      : clock_(connection.clock),
        run_(std::make_shared<ControllerRun>(observer)),
        result_(run_->promise.get_future()) {
    clock_->Post([run = run_, connection = std::move(connection),
                  config = WithLocalDefaults(config)] {
      run->supervisor = std::make_unique<controller::Supervisor>(
          connection, config, run->observer, [run, clock = connection.clock](absl::Status status) {
            clock->Post([run, status] {
              run->supervisor.reset();
              run->over = true;
              run->observer.OnStopped(status);
              run->promise.set_value(status);
            });
          });
    });
  }

  ~Impl() {
    Stop();
    if (thread_.joinable()) thread_.join();
    run_->observer.Cut();
  }

  void DriveOnOwnThread(std::unique_ptr<http::EventLoop> loop) {
    loop_ = std::move(loop);
    thread_ = std::thread([this] { loop_->RunUntil([this] { return run_->over; }); });
  }

  void Stop() {
    clock_->Post([weak = std::weak_ptr(run_)] {
      const auto run = weak.lock();
      if (run && run->supervisor) run->supervisor->Stop(absl::OkStatus());
    });
  }

  absl::Status Wait() const { return std::shared_future(result_).get(); }

 private:
  // First, because it must outlive the connection.
  std::unique_ptr<http::EventLoop> loop_;
  std::shared_ptr<Clock> clock_;
  std::shared_ptr<ControllerRun> run_;
  std::shared_future<absl::Status> result_;
  std::thread thread_;
};

absl::StatusOr<std::unique_ptr<Controller>> Controller::Start(const ClusterConfig& cluster,
                                                              const ControllerConfig& config,
                                                              Observer* observer) {
  auto loop = http::EventLoop::Open(cluster);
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

}  // namespace nsctl
