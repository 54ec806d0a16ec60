#include "net/http/pool.h"

namespace nsctl::http {

bool Pool::TryAcquire() {
  if (free_slots_ == 0 || !waiting_.empty()) return false;
  --free_slots_;
  return true;
}

Pool::Ticket Pool::Wait(std::function<void()> granted) {
  return waiting_.insert(waiting_.end(), std::move(granted));
}

void Pool::Dispatch() {
  while (free_slots_ > 0 && !waiting_.empty()) {
    --free_slots_;
    const std::function<void()> granted = std::move(waiting_.front());
    waiting_.pop_front();
    granted();
  }
}

std::shared_ptr<Stream> Pool::TakeIdle(TimePoint now) {
  while (!idle_.empty() && now - idle_.front().since >= kIdleExpiry) idle_.pop_front();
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

}  // namespace nsctl::http
