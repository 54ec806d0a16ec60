// Follows the nsctl under test, to count its requests and say where the time went.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "arena/arena.h"
#include "nsctl/observer.h"

namespace nsctl::bench {

// The controller may run on another thread than the one that asks.
class Witness final : public Observer {
 public:
  // What came before was start-up.
  void BeginCounting();
  // Throws if the controller has given up.
  void Check() const;

  // The arena's figures, with the requests and the split of the mean lag.
  // nsctl's own watch may be a moment behind the arena's, which `client` waits for.
  Result::Run Measure(Client& client, const Arena& arena) const;
  // Empty unless the stock controller set the pace; then why, and the cures.
  std::string WhyLeftToStock() const;
  // The names of the namespaces that it finalized.
  std::set<std::string> Finalized() const;

 private:
  void OnReceipt(const Receipt& receipt) override;
  void OnBlocked(const Blocked& event) override;
  void OnFinished(const Finished& event) override;
  void OnRequestFinished(const RequestFinished& event) override;
  void OnStopped(const absl::Status& status) override;

  mutable std::mutex mutex_;
  // By name.
  std::map<std::string, Receipt::Stages> stages_;
  std::int64_t requests_ = 0;
  std::set<std::string> finalized_;
  std::string left_to_stock_;
  absl::Status stopped_;
};

}  // namespace nsctl::bench
