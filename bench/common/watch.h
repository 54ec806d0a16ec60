// A plain watch on a collection, apart from the one in the controller under test.
#pragma once

#include <boost/json/value.hpp>
#include <functional>
#include <string>
#include <string_view>

#include "nsctl/connection.h"

namespace nsctl::bench {

// Starts with an event for each object that exists, and resumes when the stream ends.
class Watch {
 public:
  enum class OnFault {
    // Resumes after a broken connection, and throws from the strand if events were lost.
    kResumeOrThrow,
    // Begins again with every object that exists, as an informer does.
    kStartOver,
  };
  using OnEvent = std::function<void(const boost::json::value& object, bool gone)>;

  // `list` is the request that would list the collection.
  Watch(Connection connection, Request list, OnFault on_fault, OnEvent on_event);

 private:
  void Open();
  void Read(std::string_view line);
  void Refused(std::string_view cause);

  Connection connection_;
  Request list_;
  OnFault on_fault_;
  OnEvent on_event_;
  std::string resource_version_;
  std::string unread_;
  bool refused_ = false;
  Handle stream_;
  Handle reopening_;
};

}  // namespace nsctl::bench
