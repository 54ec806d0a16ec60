// Serves /metrics, /healthz and /readyz over plain HTTP.
#pragma once

#include <memory>

#include "../bind_address.h"
#include "absl/status/statusor.h"
#include "metrics.h"

struct mg_context;

namespace nsctl::cli {

class MetricsServer {
 public:
  // `metrics` must outlive the server.
  static absl::StatusOr<MetricsServer> Start(const BindAddress& address, Metrics& metrics);

  int port() const;

 private:
  explicit MetricsServer(mg_context* context);

  std::unique_ptr<mg_context, void (*)(mg_context*)> context_;
};

}  // namespace nsctl::cli
