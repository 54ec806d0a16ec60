// A script that creates a namespace again, and fills it, the moment that its name is free.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/namespace_watch.h"
#include "common/operations.h"
#include "support/admin_client.h"

namespace nsctl::test {

// Works only inside its own calls, on the calling thread.
class Reuser {
 public:
  explicit Reuser(const ClusterConfig& cluster);

  // Gives the names their first life: one object of each of nine types.
  void Create(const std::vector<std::string>& names);

  // Calls `start_deleting`, and returns once each name has a second life with the same object
  // names. `on_gone` is told how many first lives have ended. Throws if none ends for minutes.
  void Reuse(const std::vector<std::string>& names, const std::function<void()>& start_deleting,
             std::function<void(int)> on_gone);

  // For timers and requests that must not hold the reuse up.
  bench::Operations& operations() { return operations_; }

  // The paths of the objects of second lives that are gone or terminating, by namespace.
  std::map<std::string, std::vector<std::string>> Lost();

  // Objects of a first life that were still there in the second.
  const std::vector<std::string>& leaked() const { return leaked_; }

 private:
  void OnEvent(const bench::NamespaceEvent& event);
  void Post(const Object& object, const std::function<void()>& then);
  void SendMore();

  AdminClient client_;
  bench::Operations operations_;
  bool watching_ = false;
  std::set<std::string> awaited_;
  int gone_ = 0;
  std::function<void(int)> on_gone_;
  std::deque<std::function<void()>> queued_;
  int in_flight_ = 0;
  std::vector<std::string> reused_;
  std::vector<std::string> leaked_;
  bench::NamespaceWatch watch_;
};

}  // namespace nsctl::test
