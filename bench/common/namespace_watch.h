// A plain watch on all namespaces, apart from the one in the controller under test.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "kube/framing.h"
#include "nsctl/connection.h"

namespace nsctl::bench {

struct NamespaceEvent {
  std::string name;
  bool terminating = false;
  bool gone = false;
};

// Starts with an event for each namespace that exists, and resumes when the stream ends.
class NamespaceWatch {
 public:
  enum class OnFault {
    // Resumes after a broken connection, and throws from the strand if events were lost.
    kResumeOrThrow,
    // Begins again with every namespace that exists, as an informer does.
    kStartOver,
  };

  NamespaceWatch(Connection connection, std::function<void(const NamespaceEvent&)> on_event,
                 OnFault on_fault = OnFault::kResumeOrThrow);

 private:
  void Open();
  void Read(std::string_view line);
  void Refused(std::string_view cause);

  Connection connection_;
  std::function<void(const NamespaceEvent&)> on_event_;
  OnFault on_fault_;
  std::string resource_version_;
  kube::LineSplitter lines_;
  bool refused_ = false;
  Handle stream_;
  Handle reopening_;
};

}  // namespace nsctl::bench
