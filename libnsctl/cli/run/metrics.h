// Prometheus metrics and health, derived from what an Observer is told.
#pragma once

#include <memory>
#include <string>

#include "log.h"
#include "nsctl/config.h"
#include "nsctl/observer.h"

namespace nsctl::cli {

// The three readers may be called from any thread.
class Metrics : public Observer {
 public:
  // `log` must outlive the result.
  static std::unique_ptr<Metrics> Create(const ControllerConfig& config, const Log& log);

  // In Prometheus's text format.
  virtual std::string Scrape() = 0;

  // The controller has not stopped.
  virtual bool IsHealthy() = 0;

  // It sees deletions and its credentials are taken, or it is a standby that can read
  // the Lease. A standby has to count, or a rolling update would never finish.
  virtual bool IsReady() = 0;
};

}  // namespace nsctl::cli
