// Deletes namespaces, and times each from its DELETE being sent to a watch reporting it gone.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/namespace_watch.h"
#include "common/operations.h"
#include "nsctl/blocking.h"

namespace nsctl::bench {

class Stopwatch {
 public:
  // `on_deleted` gets each DELETE's reply.
  Stopwatch(EventLoop& loop, std::function<void(const boost::json::value&)> on_deleted);

  // Returns once every DELETE is answered. A rate of zero means as fast as the server takes them.
  void Delete(const std::vector<std::string>& names, double per_second);

  // False if none goes for `longest_silence`. It calls `check` often, which may throw.
  bool AwaitGone(Duration longest_silence, const std::function<void()>& check);

  void RunUntil(TimePoint time);

  // Returns when the last went. Throws if none goes for minutes, or if `alive` turns false.
  TimePoint AwaitAllGone(const std::function<bool()>& alive);

  // In seconds, of those that are gone.
  const std::vector<double>& lifetimes() const { return lifetimes_; }
  // The same, from the first deletion of all.
  const std::vector<double>& gone_after() const { return gone_after_; }

 private:
  EventLoop& loop_;
  std::function<void(const boost::json::value&)> on_deleted_;
  Operations operations_;
  std::map<std::string, TimePoint> deleted_at_;
  std::vector<double> lifetimes_;
  std::vector<double> gone_after_;
  TimePoint first_deleted_at_ = TimePoint::max();
  TimePoint last_gone_at_;
  bool watching_ = false;
  NamespaceWatch watch_;
};

}  // namespace nsctl::bench
