#include "net/http/pool.h"

#include <algorithm>

namespace nsctl::http {
namespace {

// Dials are refused in groups, and only the last of a group shows how many connections are allowed.
// Closing some before that would make it seem fewer.
constexpr Duration kSettling = std::chrono::milliseconds(100);
// One bad server behind a load balancer also refuses dials, and must not bring all work to a crawl.
constexpr int kFew = 8;
constexpr Duration kShortCapLife = std::chrono::milliseconds(500);

}  // namespace

bool Pool::TryAcquire() {
  if (held_ >= cap_ || !waiting_.empty()) return false;
  ++held_;
  return true;
}

Pool::Ticket Pool::Wait(std::function<void()> granted) {
  return waiting_.insert(waiting_.end(), std::move(granted));
}

void Pool::Dispatch() {
  while (held_ < cap_ && !waiting_.empty()) {
    ++held_;
    const std::function<void()> granted = std::move(waiting_.front());
    waiting_.pop_front();
    granted();
  }
}

void Pool::OnNoRoom(TimePoint now) {
  cap_ = std::clamp(std::max(std::min(open(), kFew), open() * 3 / 4), 1, most_);
  capped_at_ = now;
  cap_ends_ = now + (cap_ < kFew ? kShortCapLife : kCapLife);
}

std::shared_ptr<Stream> Pool::TakeIdle(TimePoint now) {
  Expire(now);
  while (!idle_.empty()) {
    std::shared_ptr<Stream> stream = std::move(idle_.back().stream);
    idle_.pop_back();
    // A write is never sent twice, so it is worth a system call to learn of a close first.
    if (stream->IsQuiet()) return stream;
  }
  return nullptr;
}

void Pool::KeepIdle(std::shared_ptr<Stream> stream, TimePoint now) {
  idle_.push_back({std::move(stream), now});
}

std::optional<TimePoint> Pool::NextExpiry() const {
  if (idle_.empty()) return std::nullopt;
  if (cap_ < most_ && open() > cap_) return capped_at_ + kSettling;
  return idle_.front().since + (idle_.size() > kSpares ? kSurplusExpiry : kIdleExpiry);
}

void Pool::Expire(TimePoint now) {
  while (NextExpiry().value_or(TimePoint::max()) <= now) idle_.pop_front();
  if (now >= cap_ends_) LiftCap();
}

}  // namespace nsctl::http
