// Follows the cluster's namespaces: list, then watch, and after any break (a
// restart, a 410, silence) wait briefly and list again.
//
// It follows all of them, whatever the selector: a filtered watch reports a namespace that leaves
// the selector as deleted, and hides both the stock controller's work and a name's next life.
#pragma once

#include <map>
#include <set>
#include <string>

#include "engine/context.h"
#include "kube/reader.h"

namespace nsctl::controller {

class NamespaceInformer {
 public:
  // Why the namespaces are being listed.
  enum class Occasion { kOnRequest, kAfterBreak, kAfterOutage };

  class Listener {
   public:
    virtual ~Listener() = default;
    // Any version of any namespace, before the calls below. That of a live one comes only if there
    // are clean-up steps.
    virtual void OnVersion(const kube::ObjectMeta& /*meta*/, std::string_view /*json*/) {}
    // A version of a namespace that is being deleted, inside the selector or not.
    virtual void OnTerminating(const NamespaceRef& /*ns*/, const kube::NamespaceState& /*state*/,
                               std::string_view /*json*/) {}
    virtual void OnRemoved(const NamespaceRef& /*ns*/, const kube::NamespaceState& /*last_state*/) {
    }
    // Nothing by this name needs deleting: it is gone, active or finalized. It follows either call
    // above, where that is so.
    virtual void OnSettled(const std::string& /*name*/) {}
    // Events may be missed from now until OnListed.
    virtual void OnGap() {}
    // A whole list has been read; `terminating` is all that it found to do.
    virtual void OnListed(const std::set<std::string>& /*terminating*/, Occasion /*occasion*/) {}
  };

  // Waits for one Namespace object to be removed, which can be long after its finalize. Neither
  // callback may drop a Handle of the informer.
  struct Follower {
    std::function<void(const std::string& uid)> on_removed;
    // The namespace's removal may have been missed. Unless its UID is in `present`, which was just
    // listed, only a new read can tell. Without the right to list, this is called every second with
    // an empty set.
    std::function<void(const std::set<std::string>& present)> on_listed;
  };

  // It sends nothing while it has neither a listener nor a follower, and must outlive their
  // Handles.
  explicit NamespaceInformer(Context& context) : context_(context) {}

  // One at a time. It begins with a list.
  Handle Listen(Listener& listener);
  Handle Follow(const std::string& name, Follower follower);

  // Lists again, in case the watch has gone silent.
  void Relist();

  // Terminating or not.
  std::int64_t total() const { return total_; }

 private:
  void List(Occasion occasion);
  void Watch(std::string resource_version);
  bool Report(const kube::ObjectMeta& meta, const kube::NamespaceState& state,
              std::string_view json);
  bool HasSteps() const { return !context_.config.clean_up_steps.empty(); }
  void StopIfUnused();
  void Recover(std::string_view attempt, const absl::Status& cause, Occasion occasion);

  Context& context_;
  Listener nobody_;
  Listener* listener_ = &nobody_;
  // By name.
  std::multimap<std::string, Follower> followers_;
  std::int64_t total_ = 0;
  kube::Reader reader_;
  std::set<std::string> listed_;
  std::set<std::string> listed_uids_;
  bool watching_ = false;
  int failures_ = 0;
  std::string last_warning_;
  Handle activity_;
};

}  // namespace nsctl::controller
