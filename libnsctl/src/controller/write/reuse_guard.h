// Frees no name that another controller may still be working in (safety rule 8). The
// StockTracker decides; this feeds it, and makes the reads that it asks for.
#pragma once

#include <map>
#include <set>
#include <string>

#include "controller/read/discovery_cache.h"
#include "controller/write/control_plane_check.h"
#include "kube/reader.h"
#include "policy/stock_tracker.h"

namespace nsctl::controller {

// Must outlive the Handles that it returns.
class ReuseGuard {
 public:
  // `relist` asks the feed for a list, which ends in OnListed.
  ReuseGuard(Context& context, const DiscoveryCache& discovery, Notify<> relist)
      : context_(context),
        discovery_(discovery),
        relist_(std::move(relist)),
        tracker_(/*stock_workers=*/10) {}

  // From the feed, for every namespace of the cluster.
  void OnTerminating(const kube::ObjectMeta& meta, const kube::NamespaceState& state);
  void OnSettled(const std::string& name) { tracker_.Left(name, context_.clock.Now()); }
  void OnGap() { tracker_.ListBegan(); }
  void OnListed(const std::set<std::string>& terminating, bool after_outage);

  // From the namespace writer.
  void OnWritingStatus(const std::string& name, std::string_view json);
  void OnStatusWritten(const std::string& name, std::string_view json);
  void OnFinalizing(const std::string& name) { tracker_.Finalizing(name); }
  void OnFinalizeRefused(const std::string& name);

  bool OthersMayFinalize() const {
    return context_.config.guard_reused_names && !tracker_.IsAlone(context_.clock.Now());
  }

  // Begins the reads that a Clearance will rest on.
  void LookAround();

  // The last moment at which the namespace's finalize may leave, if it may.
  std::optional<TimePoint> Clearance(const std::string& name);

  // Leaves an empty namespace to the other controller. `on_news` runs when it changes
  // or may have been cleared.
  Handle Leave(const std::string& name, Notify<> on_news);
  bool NeedsNudge(const std::string& name) const { return tracker_.NeedsNudge(name); }

 private:
  struct Left {
    TimePoint expected_at;
    Notify<> on_news;
    bool changed = false;
  };

  policy::Pace CurrentPace() const;
  void OnNewManager();
  void ExpectStockToRecover();
  bool IsOverdue() const;
  void ReadWitnesses();
  void ReviewAfter(Duration delay);
  void Review();

  Context& context_;
  const DiscoveryCache& discovery_;
  Notify<> relist_;
  policy::StockTracker tracker_;
  kube::Reader reader_;
  bool warned_of_order_ = false;
  bool warned_of_wait_ = false;

  std::map<std::string, Left> left_;
  TimePoint review_at_ = TimePoint::max();
  Handle review_;
  // Nobody could leave a sign before this.
  TimePoint stock_ready_at_ = TimePoint::min();

  // TimePoint::max() while a read is in progress.
  TimePoint read_witnesses_from_ = TimePoint::min();
  Handle witness_read_;
  ControlPlaneCheck control_plane_{context_, [this] { OnNewManager(); }};
};

}  // namespace nsctl::controller
