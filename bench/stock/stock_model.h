// A model of Kubernetes 1.34's namespace controller: the baseline for runs in virtual time, and
// the neighbour that nsctl must be safe beside.
//
// It reproduces the queue, the requests and the conditions, defects included. It lacks the queue's
// limit of ten retries a second over all names, and is no controller to run on a cluster.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "common/namespace_watch.h"
#include "nsctl/observer.h"
#include "stock/stock_client.h"
#include "stock/stock_config.h"
#include "stock/stock_pass.h"

namespace nsctl::bench {

// Lives on the connection's strand. Of the observer it calls only OnPassStarted.
class StockModel {
 public:
  StockModel(const Connection& connection, const StockConfig& config, Observer* observer = nullptr);

 private:
  // The queue's memory of a name. It knows nothing of UIDs, so the name's next owner inherits it.
  struct Entry {
    // The earliest of the delayed additions.
    std::optional<TimePoint> due_at;
    // In the queue, or to go there when the running pass ends.
    bool wanted = false;
    bool running = false;
    int passes = 0;
    int retries = 0;
  };

  void OnEvent(const NamespaceEvent& event);
  void ResyncLater();
  void AddAfter(const std::string& name, Duration delay);
  void StartPasses();
  void FinishPass(const std::string& name, StockPassResult result);
  void Forget(const std::string& name);

  StockConfig config_;
  Observer* observer_;
  StockClient client_;
  std::map<std::string, Entry> entries_;
  std::deque<std::string> queue_;
  int running_ = 0;
  // The informer's cache.
  std::map<std::string, bool> is_terminating_;
  NamespaceWatch watch_;
};

}  // namespace nsctl::bench
