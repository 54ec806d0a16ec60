// How many requests may be in flight. The apiserver deletes a collection's objects one after
// another, and each waits for etcd, so only many requests at once hide that wait. Too many only
// queue, and then other clients queue behind them.
//
// A request's *wait* is its time for each object, less the *idle time* of its kind: the lowest that
// any round has shown. A *round* is as many objects as the window is wide. After each round in
// which the window was full, one rule applies:
//
//   size = size x (idle time + aim) / (idle time + wait)
//
// That is what the present throughput keeps in flight if the wait is the aim. Window::NextSize has
// the rule and its few exceptions.
//
// Overload overrides it. The window halves at a 429, and after a round of mostly slow replies.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace nsctl::kube {

class Window {
 public:
  // Waits narrow it no further, which keeps a share of a server that others saturate.
  static constexpr int kNarrowest = 8;

  struct Terms {
    Duration aim{};
    int first_size = kNarrowest;
    // The bound on the rule's factor, which is never below a half.
    double most_gain = 1.25;
  };

  enum class Signal { kFine, kFailed, kSlow, kThrottled };

  struct Sample {
    // Requests of one kind take equally long on an idle server.
    std::string kind;
    bool is_write = false;
    Duration time_for_each{};
    int objects = 1;
    Signal signal = Signal::kFine;
    TimePoint sent_at;
  };

  Window(Terms terms, int most)
      : terms_(terms), most_(most), size_(std::min(terms.first_size, most)) {}

  // It is kept from one burst to the next.
  int size() const { return size_; }
  // The latency of the quickest request so far.
  Duration round_trip() const { return round_trip_.value_or(Duration::zero()); }
  // The earliest that the next request should leave.
  TimePoint ready_at() const { return size_ == 1 ? replied_at_ + pause_ : TimePoint::min(); }

  void SetMost(int most);
  // More requests would have been sent if it were wider. Returns how soon to say so again, if that
  // alone may widen it.
  std::optional<Duration> NoteFull(TimePoint now);
  void Record(const Sample& sample, TimePoint now);

 private:
  struct Round {
    // By kind, one for each object of a request that succeeded.
    std::map<std::string, std::vector<Duration>> times;
    int replies = 0;
    int slow_replies = 0;
    int objects = 0;
    // Of the objects. The last counts those that were in flight while the window was full.
    int writes = 0;
    int full = 0;
    bool has_pages = false;
  };

  struct Reading {
    Duration idle{};
    Duration wait{};
    // Many objects were of a kind that had no idle time yet.
    bool has_new_kinds = false;
  };

  void OnThrottled(TimePoint now);
  void EndRound(Round round, TimePoint now);
  Reading Read(Round& round);
  int NextSize(const Round& round, const Reading& reading);
  int MostAllowed(TimePoint now) const;
  void Resize(int size, TimePoint now);

  Terms terms_;
  int most_;
  int size_;
  std::map<std::string, Duration> idle_times_;
  std::optional<Duration> round_trip_;
  Round round_;
  int rounds_since_dip_ = 0;
  bool has_narrowed_ = false;
  // The latest spell in which it was full.
  TimePoint full_since_;
  TimePoint full_until_ = TimePoint::min();
  TimePoint resized_at_ = TimePoint::min();
  TimePoint throttled_at_ = TimePoint::min();
  int throttled_size_ = 0;
  Duration pause_{};
  TimePoint replied_at_;
};

}  // namespace nsctl::kube
