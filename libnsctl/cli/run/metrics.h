// Prometheus metrics and health, derived from what an Observer is told.
#pragma once

#include <memory>
#include <string>

#include "nsctl/config.h"
#include "nsctl/observer.h"

namespace nsctl::cli {

// The three readers may be called from any thread.
class Metrics : public Observer {
 public:
  static std::unique_ptr<Metrics> Create(const ControllerConfig& config);

  // In Prometheus's text format.
  virtual std::string Scrape() = 0;

  // The controller has not stopped.
  virtual bool IsHealthy() = 0;

  // It has listed the namespaces, or is a standby that can read the Lease. A
  // standby has to count, or a rolling update would never finish.
  virtual bool IsReady() = 0;
};

}  // namespace nsctl::cli
