// Stands in for the Engine under `observe`: follows the same namespaces and reports what holds
// them, with nothing but reads. It works from construction until destruction.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "controller/namespace_feed.h"
#include "controller/receipts/receipts.h"
#include "controller/sweep/discovery_cache.h"
#include "policy/conditions.h"
#include "policy/planner.h"

namespace nsctl::controller {

class Onlooker final : private NamespaceFeed::Listener {
 public:
  explicit Onlooker(Context& context);
  ~Onlooker() override;

 private:
  struct Watched {
    NamespaceRef ref;
    TimePoint first_seen;
    int looks = 0;
    // The types that it may still hold; nothing before the first look. None can be added.
    std::optional<std::set<std::string>> types;
    bool fully_counted = true;
    // What its controller says that it cannot delete.
    std::string failure;
    std::string last_message;
    // Of the look at hand, if it is part of that.
    std::optional<policy::Findings> findings;
  };

  void OnTerminating(const kube::ObjectMeta& meta, const kube::NamespaceState& state,
                     std::string_view json) override;
  void OnSeen(const kube::ObjectMeta& meta, const kube::NamespaceState& state,
              std::string_view json) override;
  void OnRemoved(const kube::ObjectMeta& meta, std::string_view json) override;
  void OnSettled(const std::string& name) override { Finish(name, Outcome::kGone); }
  void OnGap() override { receipts_.OnGap(); }
  void OnListed(const std::set<std::string>& terminating,
                NamespaceFeed::Occasion occasion) override;

  TimePoint FirstLookAt(const Watched& watched) const;
  void PlanLook();
  void Look(const absl::StatusOr<SnapshotRef>& snapshot);
  void Survey(const policy::SweptType& type);
  void Conclude();
  void Report(Watched& watched);
  void Finish(const std::string& name, Outcome outcome);

  Context& context_;
  const kube::LabelSelector selector_;
  policy::Planner planner_;
  DiscoveryCache discovery_;
  Receipts receipts_;
  // By name.
  std::map<std::string, Watched> watched_;

  // The look at hand, or else the wait for the next, which is at `next_look_`.
  std::vector<Handle> activity_;
  TimePoint next_look_ = TimePoint::max();
  bool looking_ = false;
  int surveys_ = 0;
  std::int64_t cost_ = 0;
  TimePoint last_look_ = TimePoint::min();
  NamespaceFeed feed_;
};

}  // namespace nsctl::controller
