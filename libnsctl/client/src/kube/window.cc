#include "kube/window.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace nsctl::kube {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

// Types come and go.
constexpr std::size_t kMostKinds = 1024;
constexpr int kRoundsBetweenDips = 32;
// As many as large collections may have in flight in the narrowest window.
constexpr int kFewestReplies = 6;
constexpr int kFirstLeap = 32;
constexpr int kObjectsInAPage = 16;
// A server that ignores a page size may answer with any number of objects.
constexpr int kMostWeight = 1000;
// Each further request in flight needs a connection, and a TLS handshake costs more than several
// requests. So the window first widens after being full for this long: a small job is done by then.
constexpr Duration kPatience = 100ms;
constexpr Duration kLull = 1s;
// After a 429: how long the size that got it is not tried again, and how long it grows by only one
// a round. A server with few seats would otherwise refuse one request in every few.
constexpr Duration kRest = 3s;
constexpr Duration kCaution = 1min;
constexpr Duration kShortestPause = 2ms;
constexpr Duration kLongestPause = 50ms;

// A queue delays every request. This passes over what delays only some, such as a slow webhook or a
// new connection's handshake, and over the odd reply whose work another request has done.
Duration LowerQuartile(std::vector<Duration>& values) {
  const auto nth = values.begin() + std::ssize(values) / 4;
  std::ranges::nth_element(values, nth);
  return *nth;
}

}  // namespace

void Window::SetMost(int most) {
  most_ = most;
  size_ = std::min(size_, most);
}

std::optional<Duration> Window::NoteFull(TimePoint now) {
  if (now > full_until_ + kLull) full_since_ = now;
  full_until_ = now;
  if (has_narrowed_ || size_ >= std::min(2 * kNarrowest, most_)) return std::nullopt;
  // A first round of long requests may take seconds, and would show only that there is room.
  const Duration silence = now - std::max(replied_at_, full_since_);
  if (silence < kPatience) return kPatience - silence;
  Resize(kFirstLeap, now);
  return Duration::zero();
}

void Window::Record(const Sample& sample, TimePoint now) {
  if (sample.signal == Signal::kThrottled) {
    if (sample.sent_at >= throttled_at_) OnThrottled(now);
    return;
  }
  pause_ -= pause_ / 64;
  replied_at_ = now;
  if (sample.signal != Signal::kFailed) {
    round_trip_ =
        std::min(sample.time_for_each * sample.objects, round_trip_.value_or(Duration::max()));
  }
  // It says nothing of the present size.
  if (sample.sent_at < resized_at_) return;
  if (sample.signal != Signal::kFailed) {
    std::vector<Duration>& times = round_.times[sample.kind];
    times.insert(times.end(), std::min(sample.objects, kMostWeight), sample.time_for_each);
  }
  round_.full += full_until_ >= sample.sent_at ? sample.objects : 0;
  round_.has_pages = round_.has_pages || sample.objects >= kObjectsInAPage;
  ++round_.replies;
  round_.objects += sample.objects;
  round_.writes += sample.is_write ? sample.objects : 0;
  round_.slow_replies += sample.signal == Signal::kSlow ? 1 : 0;
  if (round_.objects >= size_ && round_.replies >= std::min(size_, kFewestReplies)) {
    EndRound(std::exchange(round_, {}), now);
  }
}

void Window::OnThrottled(TimePoint now) {
  // The server frees a seat a moment after it replies, so even one request at a time can be early.
  if (size_ == 1) pause_ = std::clamp(2 * pause_, kShortestPause, kLongestPause);
  throttled_size_ = size_;
  throttled_at_ = now;
  round_ = {};
  Resize(size_ / 2, now);
}

void Window::EndRound(Round round, TimePoint now) {
  // One slow webhook is no sign of overload, so slowness takes a majority. It may also be the link,
  // where a single request would crawl.
  if (2 * round.slow_replies > round.replies)
    return Resize(std::max(std::min(size_, 2), size_ / 2), now);
  if (round.times.empty()) return;
  const Reading reading = Read(round);
  const bool was_full = 4 * round.full >= 3 * round.objects;
  Resize(std::min(NextSize(round, reading), was_full ? MostAllowed(now) : size_), now);
}

int Window::NextSize(const Round& round, const Reading& reading) {
  const auto [idle, wait, has_new_kinds] = reading;
  // On a long link, or with pages, rounds are few and requests leave in clumps. The server then
  // needs a longer queue to stay busy, and the window larger steps.
  const bool is_long = round.has_pages || round_trip() > 4 * terms_.aim;
  const Duration aim = (is_long ? 2 : 1) * terms_.aim;
  const double most_gain = std::max(terms_.most_gain, is_long ? 2.0 : 1.0);
  const int narrowest = std::min(size_, kNarrowest);
  const bool writes = 2 * round.writes > round.objects;
  // An idle time that was learnt under load has a queue in it. A moment at half the size shows
  // that.
  const bool may_hide_a_queue = writes && size_ > narrowest && idle > round_trip() + aim;
  if (may_hide_a_queue && (has_new_kinds || ++rounds_since_dip_ == kRoundsBetweenDips)) {
    rounds_since_dip_ = 0;
    return std::max(narrowest, size_ / 2);
  }
  // A new kind shows no wait, however long the queue is.
  if (has_new_kinds && size_ > kFirstLeap) return size_;
  const double gain = std::clamp(Seconds(idle + aim) / (idle + wait), 0.5, most_gain);
  // With no sign of a queue, the knee may be far off.
  if (wait < std::min(idle / 16, terms_.aim / 3) && (is_long || !has_new_kinds)) {
    return std::max(static_cast<int>(size_ * std::max(gain, 2.0)), is_long ? kFirstLeap : 0);
  }
  if (gain >= 1) return static_cast<int>(std::ceil(size_ * gain));
  // Reads wait for the apiserver's cache, however few they are.
  if (!writes) return size_;
  // A queue that remains at the narrowest is not ours: the route has grown longer, or others keep
  // the server busy.
  if (size_ == narrowest) idle_times_.clear();
  return std::max(narrowest, static_cast<int>(size_ * gain));
}

Window::Reading Window::Read(Round& round) {
  if (idle_times_.size() >= kMostKinds) idle_times_.clear();
  std::vector<Duration> idle_times;
  std::vector<Duration> waits;
  std::size_t of_new_kinds = 0;
  for (auto& [kind, times] : round.times) {
    const auto [known, is_new] = idle_times_.try_emplace(kind, Duration::max());
    const Duration idle = known->second = std::min(known->second, LowerQuartile(times));
    of_new_kinds += is_new ? times.size() : 0;
    idle_times.insert(idle_times.end(), times.size(), idle);
    for (const Duration time : times) waits.push_back(time - idle);
  }
  return {LowerQuartile(idle_times), LowerQuartile(waits), 4 * of_new_kinds > waits.size()};
}

int Window::MostAllowed(TimePoint now) const {
  if (size_ == kNarrowest && now < full_since_ + kPatience) return size_;
  if (now >= throttled_at_ + kCaution) return most_;
  return now < throttled_at_ + kRest && size_ + 1 >= throttled_size_ ? size_ : size_ + 1;
}

void Window::Resize(int size, TimePoint now) {
  size = std::clamp(size, 1, most_);
  if (size != size_) resized_at_ = now;
  has_narrowed_ = has_narrowed_ || size < size_;
  size_ = size;
}

}  // namespace nsctl::kube
