// One controller and one fake apiserver in virtual time, with a record of every deletion.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/operations.h"
#include "common/statistics.h"
#include "nsctl/controller.h"
#include "nsctl/fake/api_server.h"
#include "nsctl/fake/virtual_clock.h"
#include "simulated/meter.h"
#include "stock/stock_model.h"

namespace nsctl::bench {

// nsctl itself, or the model of the stock controller.
using Entrant = std::variant<ControllerConfig, StockConfig>;

// Times are virtual seconds, except for the controller's own.
struct Measured {
  // From the first deletion to the last namespace going.
  double seconds = 0;
  // From a deletion to its first pass, hold included; from there to gone; and both together.
  Summary lag;
  Summary work;
  Summary lifetime;
  double requests_per_namespace = 0;
  // CPU time in the controller's code.
  double controller_seconds = 0;
};

// Throws if the fake refuses a step.
void Must(const absl::Status& status);

class Rig : private Observer {
 public:
  Rig(const fake::ServerConfig& server, const Entrant& entrant);
  // A controller frees itself on its strand, so the clock has to run once more.
  ~Rig() override;

  fake::VirtualClock& clock() { return *clock_; }
  fake::ApiServer& server() { return server_; }
  void After(Duration delay, std::function<void()> action) {
    script_.After(delay, std::move(action));
  }

  void Delete(const std::string& ns);
  // After a second's quiet. A rate of zero deletes them all at once.
  void DeleteAll(const std::vector<std::string>& names, double per_second);
  std::int64_t queued() const { return queued_; }

  // Runs until `count` namespaces have gone, and throws if they do not.
  void Await(std::size_t count);
  // Throws also if an object leaked, or if nsctl broke a safety rule.
  Measured Finish(std::size_t count);

  // Of those that are gone: seconds from its own deletion, and from the first of all.
  const std::vector<double>& lifetimes() const { return lifetimes_; }
  const std::vector<double>& gone_after() const { return gone_after_; }

  // Destroys the controller, and lets it free its memory.
  void Stop();

 private:
  struct Deletion {
    TimePoint deleted_at;
    std::optional<TimePoint> first_pass_at;
  };

  void OnQueued(const NamespaceRef& /*ns*/) override { ++queued_; }
  void OnPassStarted(const PassStarted& event) override;
  void RecordGone(std::string_view ns);

  Running fake_side_{Running::Side::kFake};
  std::shared_ptr<fake::VirtualClock> clock_ = std::make_shared<fake::VirtualClock>();
  fake::ApiServer server_;
  Operations script_;
  std::shared_ptr<Duration> busy_ = std::make_shared<Duration>();
  std::map<std::string, Deletion, std::less<>> deletions_;
  std::optional<TimePoint> first_deleted_at_;
  std::int64_t queued_ = 0;
  std::vector<double> lags_;
  std::vector<double> works_;
  std::vector<double> lifetimes_;
  std::vector<double> gone_after_;
  std::unique_ptr<StockModel> stock_;
  std::unique_ptr<Controller> nsctl_;
};

}  // namespace nsctl::bench
