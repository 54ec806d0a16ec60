// Deletes namespaces, and times each from its DELETE being sent to a watch reporting it gone.
// Every benchmark measures with this, on the fake in virtual time as on a real cluster.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "arena/client.h"
#include "common/namespace_watch.h"
#include "nsctl/bench.h"

namespace nsctl::bench {

class Arena {
 public:
  struct Deletion {
    TimePoint sent_at;
    std::optional<TimePoint> gone_at;
  };

  // Returns once it is watching.
  explicit Arena(Client& client);

  // Returns once every DELETE is answered. A rate of zero means as fast as the server takes them.
  void Delete(const std::vector<std::string>& names, double per_second = 0);
  // Returns at once, so a callback may call it.
  void StartDeleting(const std::string& name);

  // Waits for all that were deleted. False if none goes for `longest_silence`.
  bool AwaitGone(Duration longest_silence);

  const std::map<std::string, Deletion>& deletions() const { return deletions_; }
  std::size_t gone() const { return gone_after_.size(); }

  // `requests` are the contender's, where they can be counted. A run that left namespaces
  // unfinished gets no times, which would flatter it.
  Result::Run Measure(std::optional<std::int64_t> requests = std::nullopt) const;

 private:
  Request Begin(const std::string& name);
  void OnEvent(const NamespaceEvent& event);

  Client& client_;
  std::map<std::string, Deletion> deletions_;
  TimePoint first_sent_at_;
  std::vector<double> gone_after_;
  bool watching_ = false;
  NamespaceWatch watch_;
};

}  // namespace nsctl::bench
