// An arena on a fake apiserver in virtual time, with one contender.
#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "arena/arena.h"
#include "nsctl/controller.h"
#include "nsctl/fake/api_server.h"
#include "nsctl/fake/virtual_clock.h"
#include "stock/stock_model.h"

namespace nsctl::bench {

// nsctl in the stock controller's place, or the model of that controller.
using Simulated = std::variant<ControllerConfig, StockConfig>;

class Simulation final : private EventLoop {
 public:
  explicit Simulation(const fake::ServerConfig& server = {.cost = fake::TwoCoreLoopbackCost()});
  ~Simulation() override { Stop(); }

  fake::ApiServer& server() { return server_; }
  // Its requests take no time and are not counted.
  Client& client() { return client_; }
  Arena& arena() { return arena_; }

  void Enter(const Simulated& contender, Observer* observer = nullptr);
  // As nsctl is installed. Stock's requests are then not counted.
  void EnterBesideStock(const ControllerConfig& config, const StockConfig& stock, bool fenced,
                        Observer* observer);
  std::int64_t requests() const;

  // After a second's quiet, in which the contender takes in what has been created.
  void Delete(const std::vector<std::string>& names, double per_second = 0);
  // Waits for all that were deleted.
  Result::Run Finish();

  // Destroys the contender, and lets it free its memory.
  void Stop();

 private:
  void StartNsctl(ControllerConfig config, Observer* observer);
  const Connection& connection() const override { return direct_; }
  void RunUntil(const std::function<bool()>& done) override;

  std::shared_ptr<fake::VirtualClock> clock_ = std::make_shared<fake::VirtualClock>();
  fake::ApiServer server_;
  Connection direct_;
  Client client_{*this};
  Arena arena_{client_};
  std::unique_ptr<StockModel> stock_;
  std::unique_ptr<Controller> nsctl_;
};

}  // namespace nsctl::bench
