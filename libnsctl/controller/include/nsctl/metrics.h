// The Prometheus metrics and probes of `nsctl run`. Link nsctl::metrics for it.
#pragma once

#include <memory>
#include <string>

#include "nsctl/config.h"
#include "nsctl/observer.h"

namespace nsctl {

// The observer of one Controller. The three readers may be called from any thread. Ages
// grow by the steady clock, whichever clock the controller runs on.
class Metrics : public Observer {
 public:
  // `config` is the controller's. Each event is counted and then passed on to `next`, the
  // host's own observer, which may be null and must otherwise outlive the controller.
  static std::unique_ptr<Metrics> Create(const ControllerConfig& config, Observer* next = nullptr);

  // In Prometheus's text format, version 0.0.4. A host may append metrics of other names.
  virtual std::string Scrape() = 0;

  // The controller has not stopped.
  virtual bool IsHealthy() const = 0;

  // It sees deletions and its credentials are taken, or it is a standby that can read
  // the Lease. A standby has to count, or a rolling update would never finish.
  virtual bool IsReady() const = 0;

 private:
  // Nothing else derives from it, so it can gain members.
  class Impl;
  Metrics() = default;
};

}  // namespace nsctl
