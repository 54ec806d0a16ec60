// The stock model's cache of namespaces, fed by a watch that outlasts any fault.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "common/namespace_watch.h"
#include "nsctl/connection.h"

namespace nsctl::bench {

class StockInformer {
 public:
  // Calls `on_terminating` for every add, update and resync of a namespace that is being deleted.
  StockInformer(const Connection& connection,
                std::function<void(const std::string&)> on_terminating);

  bool Knows(const std::string& name) const { return is_terminating_.contains(name); }

 private:
  void Record(const NamespaceEvent& event);
  void ResyncLater();

  std::shared_ptr<Clock> clock_;
  std::function<void(const std::string&)> on_terminating_;
  std::map<std::string, bool> is_terminating_;
  NamespaceWatch watch_;
  Handle next_resync_;
};

}  // namespace nsctl::bench
