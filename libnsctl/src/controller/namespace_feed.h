// Follows the cluster's namespaces: list, then watch, and after any break (a
// restart, a 410, silence) wait briefly and list again.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "controller/context.h"
#include "kube/reader.h"

namespace nsctl::core {

class NamespaceFeed {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    // It is terminating and has our finalizer. Without that, it could vanish and
    // be created again at any moment.
    virtual void OnTerminating(const kube::ObjectMeta& meta, std::string_view json) = 0;
    // Nothing by this name needs deleting: it is gone, active or finalized.
    virtual void OnSettled(const std::string& name) = 0;
    // A whole list has been read; `terminating` is all that it found to do.
    virtual void OnListed(const std::set<std::string>& terminating) = 0;
    // Events may be missed from now until OnListed.
    virtual void OnGap() = 0;
  };

  // Keeps `total` at the number of namespaces.
  NamespaceFeed(Context& context, Listener& listener, std::int64_t& total);

 private:
  void List();
  void Watch(std::string resource_version);
  bool Report(const kube::ObjectMeta& meta, std::string_view json);
  void Recover(std::string_view phase, const absl::Status& cause);

  Context& context_;
  Listener& listener_;
  std::int64_t& total_;
  kube::Reader reader_;
  std::set<std::string> listed_;
  int failures_ = 0;
  std::string last_warning_;
  Handle activity_;
};

}  // namespace nsctl::core
