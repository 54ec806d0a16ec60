// Serves /metrics, /healthz and /readyz over plain HTTP.
#pragma once

#include <memory>

#include "../bind_address.h"
#include "absl/status/statusor.h"
#include "log.h"
#include "nsctl/metrics.h"

namespace nsctl::cli {

// Serves on a thread of its own until destroyed. No client, however slow, delays another.
class MetricsServer {
 public:
  // `metrics` and `log` must outlive the server.
  static absl::StatusOr<std::unique_ptr<MetricsServer>> Start(const BindAddress& address,
                                                              Metrics& metrics, const Log& log);

  virtual ~MetricsServer() = default;

  virtual int port() const = 0;
};

}  // namespace nsctl::cli
