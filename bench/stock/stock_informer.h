// The stock model's cache of namespaces, fed by a watch that outlasts any fault.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "nsctl/connection.h"

namespace nsctl::bench {

class StockInformer {
 public:
  // Calls `on_terminating` for every add, update and resync of a namespace that is being deleted.
  StockInformer(Connection connection, std::function<void(const std::string&)> on_terminating);

  bool Knows(const std::string& name) const { return is_terminating_.contains(name); }

 private:
  void Watch();
  void ReadEvent(std::string_view line);
  void ResyncLater();

  Connection connection_;
  std::function<void(const std::string&)> on_terminating_;
  std::map<std::string, bool> is_terminating_;
  std::string resource_version_;
  std::string partial_line_;
  bool accepted_ = false;
  Handle stream_;
  Handle next_watch_;
  Handle next_resync_;
};

}  // namespace nsctl::bench
