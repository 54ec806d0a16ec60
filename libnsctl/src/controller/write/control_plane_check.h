// Reads, now and then while there are deletions, what bears on the stock controller: whether
// the fence stands, and which kube-controller-manager leads.
#pragma once

#include <optional>
#include <string>

#include "controller/context.h"

namespace nsctl::controller {

class ControlPlaneCheck {
 public:
  // A new manager may run a namespace controller that the last one did not.
  ControlPlaneCheck(Context& context, Notify<> on_new_manager)
      : context_(context), on_new_manager_(std::move(on_new_manager)) {}

  // Each does nothing if it was done lately.
  void ReadFence();
  void ReadManager();

  // Until when the fence may be relied on, if it may now.
  std::optional<TimePoint> FencedUntil() const;
  // Whether it is worth waiting for: it stands but is still settling, or for a short while
  // no read has said whether it does.
  bool FenceMayCome() const;

 private:
  Context& context_;
  Notify<> on_new_manager_;
  // While a read is in progress, these two are TimePoint::max().
  TimePoint read_fence_from_ = TimePoint::min();
  TimePoint read_manager_from_ = TimePoint::min();
  TimePoint fenced_from_;
  TimePoint fenced_until_ = TimePoint::min();
  std::optional<TimePoint> fence_unread_since_;
  // The holder of its Lease; empty if there is none.
  std::optional<std::string> manager_;
  Handle fence_read_;
  Handle manager_read_;
};

}  // namespace nsctl::controller
