// What kubelets, kube-controller-manager and operators do while a simulated namespace is emptied.
// They act through requests, and so share the apiserver with the contender.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/operations.h"
#include "harness/population.h"
#include "nsctl/fake/api_server.h"
#include "stock/stock_client.h"

namespace nsctl::bench {

// One controller of the manager: a queue of namespaces, worked off at 20 requests a second.
class ManagerQueue {
 public:
  using Sync = std::function<std::vector<Request>(const std::string& ns)>;

  // `sync` gives the requests that a namespace needs when its turn comes.
  ManagerQueue(fake::ApiServer& server, int workers, Sync sync);

  void Add(const std::string& ns);

 private:
  void StartWorkers();
  void SendInTurn(const std::shared_ptr<std::vector<Request>>& requests, std::size_t next);

  StockClient client_;
  int idle_workers_;
  Sync sync_;
  std::deque<std::string> queue_;
  std::set<std::string> queued_;
};

// Every namespace must hold `population`. It takes the server's OnChange while it lives.
class SimulatedControllers {
 public:
  SimulatedControllers(fake::ApiServer& server, const Population& population,
                       Duration finalizer_delay);
  SimulatedControllers(const SimulatedControllers&) = delete;
  SimulatedControllers& operator=(const SimulatedControllers&) = delete;
  ~SimulatedControllers() { server_.OnChange(nullptr); }

 private:
  struct Progress {
    std::set<std::string> stopping_pods;
    std::size_t stopped_pods = 0;
    std::set<std::string> deleted_claims;
  };

  void OnChange(const fake::ObjectChanged& change);
  void OnPod(const std::string& ns, const std::string& name, bool gone);
  std::vector<Request> ReleaseClaims(const std::string& ns);
  std::vector<Request> Refresh(const std::string& type, const std::string& ns);

  fake::ApiServer& server_;
  const Population& population_;
  Duration finalizer_delay_;
  // The kubelets' and the operators'.
  Operations operations_;
  // Those with a third party's finalizer, by type and name.
  std::map<std::pair<std::string, std::string>, const ShapeObject*> held_;
  // By type, the objects that a controller rewrites as pods go, and that controller.
  std::map<std::string, std::vector<const ShapeObject*>> followers_;
  std::map<std::string, ManagerQueue> follower_queues_;
  ManagerQueue claim_protection_;
  std::map<std::string, Progress> progress_;
  std::int64_t writes_ = 0;
};

}  // namespace nsctl::bench
