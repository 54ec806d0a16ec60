// A plain watch on all namespaces, apart from the one in the controller under test.
#pragma once

#include <functional>
#include <string>

#include "nsctl/connection.h"

namespace nsctl::bench {

struct NamespaceEvent {
  std::string name;
  bool terminating = false;
  bool gone = false;
};

// Starts with an event for each namespace that exists, and resumes when the server ends the
// stream. Throws from the connection's strand if events were lost.
class NamespaceWatch {
 public:
  NamespaceWatch(Connection connection, std::function<void(const NamespaceEvent&)> on_event);

 private:
  void Open();
  void Consume(std::string_view data);

  Connection connection_;
  std::function<void(const NamespaceEvent&)> on_event_;
  std::string resource_version_;
  std::string partial_line_;
  Handle stream_;
  Handle reopening_;
};

}  // namespace nsctl::bench
