// Finds the knee: the number of writes in flight beyond which no more objects go each second. The
// apiserver deletes a collection's objects one after another, and each waits for etcd, so only
// concurrent requests hide that wait.
//
// Throughput is the number of writes in flight divided by the time that one object takes. Below the
// knee, a wider window leaves that time unchanged and raises throughput. Past the knee, it only
// makes requests queue. That time is far steadier to measure than a rate, and it also shows how
// much other clients are delayed.
//
// The limit learns how long each kind of request takes on an idle server. Whatever a round of
// replies takes beyond that is the queue. It goes by the round's lower quartile, so that a slow
// webhook or a new connection does not count. A kind of write that is first seen under load is
// taken to be no slower than the slowest that is known.
//
// The aim is a queue of kQueued requests, but no shorter than kShortestQueue and no longer than
// kLongestQueue. After each round, the limit moves to where the queue would meet that aim. It
// starts at kFirstWindow, at most doubles, and never falls below kNarrowest. The RateLimiter keeps
// it within `max_in_flight`. Only writes narrow it, and reads may exceed it by a third, because
// they often just wait for the apiserver's cache.
//
// Every 48 busy rounds the limit halves for a moment, so that our own queue is not mistaken for the
// server's idle time. A queue that remains at the narrowest limit is not ours, so the idle times
// are learnt again.
//
// Overload overrides all of this: see Window, in traffic_bounds.h.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace nsctl::kube {

// In flight before anything is known of the server.
inline constexpr int kFirstWindow = 16;

class ConcurrencyLimit {
 public:
  // A real server's throughput rises until about this many requests queue, because it and its etcd
  // work in batches. A longer queue also leaves less of the server to the stock controller's ten
  // workers.
  static constexpr int kQueued = 80;
  // A shorter queue is lost in the noise, and a longer one costs other clients too much.
  static constexpr Duration kShortestQueue = std::chrono::milliseconds(15);
  static constexpr Duration kLongestQueue = std::chrono::milliseconds(80);
  // Keeps a share of a server that others saturate.
  static constexpr int kNarrowest = 8;

  // How full the window was as a request left.
  struct Load {
    int in_flight = 0;
    // `in_flight` plus the requests that were about to be sent. `limited` says whether more would
    // have been sent if the limit had allowed.
    int width = 0;
    bool limited = false;
  };

  struct Sample {
    // Requests of one kind take equally long on an idle server.
    std::string kind;
    bool is_write = false;
    Duration latency{};
    int objects = 1;
    Load load;

    Duration TimeForEach() const { return latency / objects; }
  };

  // It is kept from one burst to the next.
  int size() const { return size_; }
  // The latency of the quickest request so far.
  Duration round_trip() const { return round_trip_.value_or(Duration::zero()); }

  void Record(const Sample& sample);

 private:
  struct Kind {
    // The time on an idle server: the lowest median of any batch. A single reply is often quicker,
    // because another request has done its work.
    std::optional<Duration> unqueued;
    std::vector<Duration> batch;
    bool is_write = false;
  };

  struct Reading {
    const Kind* kind = nullptr;
    Duration latency{};
    Load load;
  };

  void Learn(Kind& kind, const Sample& sample) const;
  std::optional<Duration> SlowestWrite() const;
  void EndRound();
  void Relearn();

  int size_ = kFirstWindow;
  std::optional<Duration> round_trip_;
  std::map<std::string, Kind> kinds_;
  std::vector<Reading> round_;
  int round_objects_ = 0;
  std::int64_t busy_rounds_ = 0;
  // The queue and the width that the last round showed.
  Duration queue_{};
  int width_ = 1;
};

}  // namespace nsctl::kube
