// One pass of the stock controller over one namespace, request for request.
#pragma once

#include <functional>
#include <string>

#include "stock/stock_client.h"

namespace nsctl::bench {

struct StockPassResult {
  bool failed = false;
  // How long the remaining content is expected to take; zero if none remains.
  std::chrono::seconds estimate{};
};

void RunStockPass(StockClient& client, const StockConfig& config, const std::string& ns,
                  std::function<void(StockPassResult)> done);

}  // namespace nsctl::bench
