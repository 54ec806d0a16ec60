// Lets only so many things go on at once: urgent ones first, and otherwise in order of arrival.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "base/callback.h"
#include "nsctl/connection.h"

namespace nsctl::controller {

// Must outlive its Handles.
class Slots {
 public:
  Slots(Clock& clock, int count) : clock_(clock), free_(count) {}
  Slots(const Slots&) = delete;
  Slots& operator=(const Slots&) = delete;

  // `granted` runs later. The Handle is the place in line, and then the slot.
  Handle Await(bool urgent, Done<> granted) {
    const Place place{!urgent, next_serial_++};
    waiting_.emplace(place, std::move(granted));
    GrantSoon();
    return Handle([this, place] {
      if (waiting_.erase(place) > 0) return;
      ++free_;
      GrantSoon();
    });
  }

 private:
  using Place = std::pair<bool, std::uint64_t>;

  void GrantSoon() {
    if (free_ == 0 || waiting_.empty()) return;
    granting_ = clock_.Schedule(Duration::zero(), [this] { Grant(); });
  }

  void Grant() {
    while (free_ > 0 && !waiting_.empty()) {
      --free_;
      waiting_.extract(waiting_.begin()).mapped()();
    }
  }

  Clock& clock_;
  int free_;
  std::uint64_t next_serial_ = 0;
  std::map<Place, Done<>> waiting_;
  Handle granting_;
};

}  // namespace nsctl::controller
