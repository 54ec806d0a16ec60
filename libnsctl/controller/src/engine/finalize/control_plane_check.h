// Checks the fence and the stock controller's traces, and keeps the result for as long as it stays
// valid.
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
  // `on_checked` runs after each check, once its waiters have.
  ControlPlaneCheck(Context& context, Notify<> on_checked)
      : context_(context), on_checked_(std::move(on_checked)) {}

  // `done` runs, never before this returns, after a check that began no earlier than `not_before`.
  Handle Await(TimePoint not_before, Done<> done);

  // Begins a check, unless one is under way.
  void Check();

  // Null unless the latest check began no earlier than `not_before`, and is still valid.
  const policy::ControlPlaneFacts* FactsSince(TimePoint not_before) const;

  // When those facts stop being valid.
  TimePoint expiry() const;

  // Call it when relying on the facts. Begins the next check in time to replace them.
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
  // How many changes to the fence the watches have reported.
  std::uint64_t changes_ = 0;

  bool checking_ = false;
  Handle read_;
  std::optional<std::array<Handle, 2>> watches_;
  TimePoint watch_again_at_ = TimePoint::min();
  Handle idle_;
};

}  // namespace nsctl::controller
