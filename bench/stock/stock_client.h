// The stock model's way to the apiserver: a rate limit, client-go's retries, and discovery.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "common/operations.h"
#include "stock/stock_config.h"

namespace nsctl::bench {

struct StockType {
  // "/apis/apps/v1".
  std::string version_path;
  std::string plural;
  bool delete_collection = true;
};

struct StockDiscovery {
  // Deletable namespaced types by "plural.group": those that could be discovered.
  std::map<std::string, StockType> types;
  // As the namespace's condition words it; empty if nothing failed.
  std::string failure;
};

class StockClient {
 public:
  using Discovered = std::function<void(std::shared_ptr<const StockDiscovery>)>;

  StockClient(Connection connection, const StockConfig& config);

  Operations& operations() { return operations_; }

  void Send(Request request, std::function<void(Reply)> done, int retries_left = 10);
  void Discover(Discovered done);

 private:
  struct Fetch;
  void FetchDocument(const std::shared_ptr<Fetch>& fetch, const std::string& group_version,
                     const std::string& path);
  void ReadDocument(const std::shared_ptr<Fetch>& fetch, const std::string& path,
                    const boost::json::object& document);

  StockConfig config_;
  Operations operations_;
  // When the rate limit's bucket will have all its tokens back.
  TimePoint bucket_full_at_ = TimePoint::min();
  std::shared_ptr<const StockDiscovery> cached_;
  TimePoint cached_at_;
};

}  // namespace nsctl::bench
