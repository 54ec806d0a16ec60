// The stock model's way to the apiserver: a rate limit, retries on 429, and discovery.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/operations.h"
#include "stock/stock_config.h"

namespace nsctl::bench {

struct StockType {
  // "/apis/apps/v1".
  std::string version_path;
  std::string plural;
};

// Deletable namespaced types by "plural.group". Null if discovery failed.
using StockTypes = std::shared_ptr<const std::map<std::string, StockType>>;

class StockClient {
 public:
  StockClient(Connection connection, const StockConfig& config);

  Operations& operations() { return operations_; }

  void Send(Request request, std::function<void(test::Reply)> done);
  void Discover(std::function<void(StockTypes)> done);

 private:
  struct Fetch;
  void FetchDocument(const std::shared_ptr<Fetch>& fetch, const std::string& path);
  void ReadDocument(const std::shared_ptr<Fetch>& fetch, const std::string& path,
                    const boost::json::object& document);

  StockConfig config_;
  Operations operations_;
  // When the token bucket will be full again.
  TimePoint bucket_full_at_;
  StockTypes cached_types_;
  TimePoint cached_at_;
};

}  // namespace nsctl::bench
