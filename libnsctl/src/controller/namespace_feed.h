// Follows the cluster's namespaces: list, then watch, and after any break (a
// restart, a 410, silence) wait briefly and list again.
//
// It follows all of them, whatever the selector: a filtered watch reports a namespace that leaves
// the selector as deleted, and hides both the stock controller's work and a name's next life.
#pragma once

#include <set>
#include <string>

#include "controller/context.h"
#include "kube/reader.h"

namespace nsctl::controller {

class NamespaceFeed {
 public:
  // Why the namespaces are being listed.
  enum class Occasion { kOnRequest, kAfterBreak, kAfterOutage };

  class Listener {
   public:
    virtual ~Listener() = default;
    // It is terminating and has our finalizer. Without that, it could vanish and
    // be created again at any moment. It may lie outside the namespace selector.
    virtual void OnTerminating(const kube::ObjectMeta& meta, const kube::NamespaceState& state,
                               std::string_view json) = 0;
    // One of these two comes before the call above or below, for whatever is terminating, or was.
    virtual void OnSeen(const kube::ObjectMeta& meta, const kube::NamespaceState& state,
                        std::string_view json) = 0;
    virtual void OnRemoved(const kube::ObjectMeta& meta, std::string_view last_json) = 0;
    // Nothing by this name needs deleting: it is gone, active or finalized.
    virtual void OnSettled(const std::string& name) = 0;
    // Events may be missed from now until OnListed.
    virtual void OnGap() = 0;
    // A whole list has been read; `terminating` is all that it found to do.
    virtual void OnListed(const std::set<std::string>& terminating, Occasion occasion) = 0;
  };

  NamespaceFeed(Context& context, Listener& listener);

  // Lists again, in case the watch has gone silent.
  void Relist();

  // Terminating or not.
  std::int64_t total() const { return total_; }

 private:
  void List(Occasion occasion);
  void Watch(std::string resource_version);
  bool Report(const kube::ObjectMeta& meta, std::string_view json);
  void Recover(std::string_view attempt, const absl::Status& cause, Occasion occasion);

  Context& context_;
  Listener& listener_;
  std::int64_t total_ = 0;
  kube::Reader reader_;
  std::set<std::string> listed_;
  bool watching_ = false;
  int failures_ = 0;
  std::string last_warning_;
  Handle activity_;
};

}  // namespace nsctl::controller
