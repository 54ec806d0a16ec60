// Keeps the latest look at the fence and at the stock controller's traces, for as long as it holds.
#pragma once

#include <array>
#include <optional>

#include "engine/context.h"
#include "engine/waiters.h"
#include "policy/control_plane_facts.h"

namespace nsctl::controller {

// Must outlive the Handles that it returns.
class ControlPlaneCheck {
 public:
  // `on_checked` runs after each look, once its waiters have.
  ControlPlaneCheck(Context& context, Notify<> on_checked)
      : context_(context), on_checked_(std::move(on_checked)) {}

  // `done` runs, never before this returns, after a look that began no earlier than `not_before`.
  Handle Await(TimePoint not_before, Done<> done);

  // Begins a look, unless one is under way.
  void Check();

  // Null unless the latest look began no earlier than `not_before`, and still holds.
  const policy::ControlPlaneFacts* FactsSince(TimePoint not_before) const;

  // Until when those hold.
  TimePoint expiry() const;

  // For whoever relies on them: begins the next look in time to replace them.
  void KeepFresh();

 private:
  void Attempt(int attempt);
  void Store(policy::ControlPlaneFacts facts, TimePoint began);
  void WatchFence();

  Context& context_;
  Notify<> on_checked_;
  Waiters<> waiters_;

  std::optional<policy::ControlPlaneFacts> facts_;
  TimePoint began_;
  Duration took_{};
  // Of the fence, as the watches have reported them.
  std::uint64_t changes_ = 0;

  bool checking_ = false;
  Handle read_;
  std::optional<std::array<Handle, 2>> watches_;
  TimePoint watch_again_at_ = TimePoint::min();
  Handle idle_;
};

}  // namespace nsctl::controller
