// The one way in which nsctl deletes a Namespace and waits for it to go. What became of it comes
// from the cluster and not from the engine, so it is true whoever does the work.
#pragma once

#include <optional>
#include <random>
#include <set>

#include "deletion/guards.h"
#include "engine/supervisor.h"

namespace nsctl::deletion {

// As good as for ever, and yet safe to add to a time.
inline constexpr Duration kLongestWait = std::chrono::years(10);

// Fills in what the core may not look up for itself.
ControllerConfig WithLocalDefaults(ControllerConfig config);

// What deletions share. It must outlive them.
struct DeletionServices {
  // A caller waits for these requests, so all but a low one's go ahead of the backlog.
  DeletionServices(kube::ApiClient& api, const ControllerConfig& config, Guards its_guards,
                   DeletePriority priority = DeletePriority::kNormal)
      : client(api, config.discovery.stateless_groups, controller::LaneOf(priority),
               controller::HeadStartOf(priority)),
        guards(std::move(its_guards)),
        random(*config.random_seed) {}

  TaskClient client;
  const Guards guards;
  std::mt19937_64 random;
};

// In its results, NotFound means that the namespace is gone.
class Deletion {
 public:
  // With an empty UID, the first read pins one. With no supervisor, it cannot be waited for.
  Deletion(DeletionServices& services, controller::Supervisor* supervisor, NamespaceRef ns,
           DeletePriority priority = DeletePriority::kNormal);
  Deletion(const Deletion&) = delete;
  Deletion& operator=(const Deletion&) = delete;

  // One attempt; OK once it is terminating. `known` saves a read: it is the Namespace, however
  // stale, or null if its labels do not matter.
  Task<absl::Status> Send(std::optional<Json> known);

  // For a caller whose rights may go with the namespace: a watch that is open outlives them.
  Task<void> WatchWhileAllowed();

  // OK if `until` comes with no sign that it has gone. It also ends if reads keep being refused,
  // and no such watch is open.
  Task<absl::Status> AwaitDeparture(TimePoint until);

  // As Guards::WhySpared, if that is why Send failed.
  const std::string& spared() const { return spared_; }
  const absl::Status& last_read() const { return last_read_; }
  // A namespace of this name with another UID was seen to go.
  bool NameHadAnotherLife() const { return departed_.size() > departed_.count(ns_.uid); }

 protected:
  Task<absl::StatusOr<Json>> Read();
  bool HasDeparted() const { return !ns_.uid.empty() && departed_.contains(ns_.uid); }
  Duration RetryDelay(int failures);

  DeletionServices& services_;
  Clock& clock_ = services_.client.clock();
  NamespaceRef ns_;
  Bell news_{clock_};
  // Makes the engine work on this namespace.
  std::optional<Handle> request_;
  // The last Send had to wait for a clean-up step, which will ring `news_`.
  bool awaits_step_ = false;

 private:
  Handle Follow();
  Task<absl::Status> AskSteps(const Json& object);

  controller::Supervisor* const supervisor_;
  const DeletePriority priority_;
  bool rehearsed_ = false;
  std::optional<Handle> interest_in_steps_;
  // The UIDs of this name that were seen to go.
  std::set<std::string> departed_;
  // No read has succeeded since the watch last had a gap.
  bool must_read_ = false;
  absl::Status last_read_;
  std::string spared_;
  std::optional<Handle> following_;
  Handle own_watch_;
  bool own_watch_is_open_ = false;
};

}  // namespace nsctl::deletion
