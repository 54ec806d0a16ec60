// Puts all the requests of one command, its controller's too, under one rate limit and one count.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "nsctl/config.h"
#include "nsctl/connection.h"

namespace nsctl::tools {

// Takes a request's method and target, and its HTTP status or 0 if no reply came.
using RequestTrace = std::function<void(Method, const std::string&, int)>;

// It holds back nothing that a single ApiClient with the same limits sends.
class MeteredTransport final : public Transport {
 public:
  MeteredTransport(Connection inner, const ClientConfig& limits, RequestTrace trace);

  Handle Send(Request request, ResponseHandler handler) override;

  std::int64_t requests() const { return requests_; }

 private:
  Duration ReserveToken();
  Handle Forward(Request request, ResponseHandler handler);

  Connection inner_;
  ClientConfig limits_;
  RequestTrace trace_;
  // Negative while requests wait, so that they leave in order.
  double tokens_;
  TimePoint refilled_at_;
  std::int64_t requests_ = 0;
};

}  // namespace nsctl::tools
