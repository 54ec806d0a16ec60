// Chooses which namespace writes next. The connection's RateLimiter decides when.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "engine/context.h"
#include "policy/collection_plan.h"
#include "policy/ticket_queue.h"

namespace nsctl::controller {

// Must outlive its members.
class WriteQueue final : private kube::RequestQueue {
 public:
  // One namespace, which must outlive its requests.
  class Member {
   public:
    Member(WriteQueue& queue, std::string_view name)
        : queue_(queue), serial_(++queue.last_serial_) {
      queue.names_[serial_] = name;
    }
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;
    ~Member() { queue_.names_.erase(serial_); }

    // In order of joining.
    std::uint64_t serial() const { return serial_; }
    // For the Priority of its writes.
    kube::QueueKey key() const { return {&queue_, serial_}; }
    bool IsWriting() const { return queue_.tickets_.WritesOf(serial_) > 0; }

   private:
    WriteQueue& queue_;
    const std::uint64_t serial_;
  };

  explicit WriteQueue(Context& context) : config_(context.config), limiter_(context.limiter) {}

  // Enough namespaces at once to fill the window, within the user's bound.
  int workers() const {
    return std::min(config_.workers, std::max(kFewestWorkers, limiter_.window()));
  }
  // What one namespace's deletes can count on.
  policy::WindowShare ShareOfWindow() const;
  // Whether work that began no later than `time` still waits in the lane.
  bool HasBacklog(Lane lane, TimePoint time) const;
  // The names of the namespaces that are writing, and then of those next in line, up to `count`.
  std::vector<std::string_view> Upcoming(Lane lane, std::size_t count) const;

 private:
  static constexpr int kFewestWorkers = 16;

  void Add(const kube::Ticket& ticket) override { tickets_.Add(ticket); }
  const kube::Ticket* Next(Lane lane) const override { return tickets_.Next(lane, limits()); }
  void Start(const kube::Ticket& ticket) override { tickets_.Start(ticket); }
  void Remove(const kube::Ticket& ticket) override { tickets_.Remove(ticket); }
  policy::WorkerLimits limits() const;

  const ControllerConfig& config_;
  const kube::RateLimiter& limiter_;
  policy::TicketQueue tickets_;
  std::uint64_t last_serial_ = 0;
  // By serial.
  std::map<std::uint64_t, std::string_view> names_;
};

}  // namespace nsctl::controller
