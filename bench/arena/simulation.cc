#include "arena/simulation.h"

#include <optional>
#include <utility>

#include "common/errors.h"
#include "nsctl/fence.h"

namespace nsctl::bench {
namespace {

constexpr const char* kContenderClient = "contender";

// Only a watch needs a connection.
class DirectTransport final : public Transport {
 public:
  explicit DirectTransport(fake::ApiServer& server)
      : server_(server), watches_(server.Connect({.name = "arena", .meets_faults = false})) {}

  Handle Send(Request request, ResponseHandler handler) override {
    if (request.is_watch) return watches_.transport->Send(std::move(request), std::move(handler));
    return watches_.clock->Schedule(
        Duration::zero(), [reply = server_.Call(request.method, request.target, request.body),
                           handler = std::move(handler)] {
          handler.on_head({.status = reply.status});
          handler.on_data(reply.body);
          handler.on_end(absl::OkStatus());
        });
  }

 private:
  fake::ApiServer& server_;
  Connection watches_;
};

}  // namespace

Simulation::Simulation(const fake::ServerConfig& server)
    : server_(clock_, server), direct_{clock_, std::make_shared<DirectTransport>(server_)} {}

void Simulation::RunUntil(const std::function<bool()>& done) {
  while (!clock_->RunUntil(done)) continue;
}

void Simulation::Enter(const Simulated& contender, Observer* observer) {
  if (const auto* stock = std::get_if<StockConfig>(&contender)) {
    stock_ =
        std::make_unique<StockModel>(server_.Connect({.name = kContenderClient}), *stock, observer);
  } else {
    ControllerConfig config = std::get<ControllerConfig>(contender);
    // It runs alone here, and is not to wait until it has found that out.
    config.guard_reused_names = false;
    StartNsctl(config, observer);
  }
  client_.Pause(std::chrono::seconds(1));
}

void Simulation::EnterBesideStock(const ControllerConfig& config, const StockConfig& stock,
                                  bool fenced, Observer* observer) {
  // By these nsctl knows the stock controller, and probes the fence.
  Must(server_.Create("serviceaccounts", "kube-system", "namespace-controller"));
  Must(server_.Create("configmaps", "default", "kube-root-ca.crt"));
  if (fenced) {
    std::optional<absl::Status> applied;
    const Handle applying =
        ApplyFence(server_.Connect({.name = "installer"}), config,
                   [&](const absl::StatusOr<AppliedFence>& fence) { applied = fence.status(); });
    RunUntil([&] { return applied.has_value(); });
    Must(applied.value_or(absl::OkStatus()));
  }
  stock_ = std::make_unique<StockModel>(server_.Connect({.name = "stock"}), stock);
  StartNsctl(config, observer);
  client_.Pause(std::chrono::seconds(1));
}

void Simulation::StartNsctl(ControllerConfig config, Observer* observer) {
  config.random_seed = 1;
  nsctl_ = Must(
      Controller::Start(server_.Connect({.name = kContenderClient, .audit_with_hold = config.hold}),
                        config, observer));
}

std::int64_t Simulation::requests() const {
  return server_.CountRequests({.client = kContenderClient});
}

void Simulation::Delete(const std::vector<std::string>& names, double per_second) {
  client_.Pause(std::chrono::seconds(1));
  arena_.Delete(names, per_second);
}

Result::Run Simulation::Finish() {
  arena_.AwaitGone(std::chrono::hours(48));
  Result::Run run = arena_.Measure(requests());
  run.figures["leaked_objects"] = static_cast<double>(server_.CountLeakedObjects());
  return run;
}

void Simulation::Stop() {
  stock_.reset();
  nsctl_.reset();
  // A controller frees itself on its strand.
  clock_->RunFor(Duration::zero());
}

}  // namespace nsctl::bench
