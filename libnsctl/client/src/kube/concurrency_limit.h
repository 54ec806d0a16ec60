// Finds the knee: the number of writes in flight beyond which no more objects go each second.
//
// Throughput is the number in flight over the time that an object takes. So while a wider window
// leaves that time as it was, it has bought throughput, and past the knee it has bought a queue.
// That time is far steadier to measure than a rate, and also tells what other clients pay.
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
  // A real server gains until about this many requests queue: it and its etcd work in batches, and
  // the stock controller's ten workers get less of it.
  static constexpr int kQueued = 80;
  // A shorter queue is lost in the noise, and a longer one costs other clients too much.
  static constexpr Duration kShortestQueue = std::chrono::milliseconds(15);
  static constexpr Duration kLongestQueue = std::chrono::milliseconds(80);
  // Keeps a share of a server that others saturate.
  static constexpr int kNarrowest = 8;

  // How full the window was as a request left.
  struct Load {
    int in_flight = 0;
    // With those that were about to join them, and whether more would have if allowed.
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
  // Of the quickest request so far.
  Duration round_trip() const { return round_trip_.value_or(Duration::zero()); }

  void Record(const Sample& sample);

 private:
  struct Kind {
    // The least median of a batch. Single replies are often quicker, when another has done the
    // work.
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
  // As the last round showed them.
  Duration queue_{};
  int width_ = 1;
};

}  // namespace nsctl::kube
