// A watch on the metadata of all namespaces.
#pragma once

#include <utility>

#include "common/request.h"
#include "common/watch.h"

namespace nsctl::bench {

struct NamespaceEvent {
  std::string name;
  bool terminating = false;
  bool gone = false;
};

class NamespaceWatch : public Watch {
 public:
  NamespaceWatch(Connection connection, std::function<void(const NamespaceEvent&)> on_event,
                 OnFault on_fault = OnFault::kResumeOrThrow)
      : Watch(std::move(connection),
              {.target = "/api/v1/namespaces", .accept = kMetadataWatchAccept}, on_fault,
              [on_event = std::move(on_event)](const boost::json::value& ns, bool gone) {
                on_event({.name = StringAt(ns, "/metadata/name"),
                          .terminating = !StringAt(ns, "/metadata/deletionTimestamp").empty(),
                          .gone = gone});
              }) {}
};

}  // namespace nsctl::bench
