// A client for the host's own requests, on any resource, with objects as JSON text.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "nsctl/client_config.h"
#include "nsctl/connection.h"

namespace nsctl {

// A type of object: {"v1", "namespaces"}, {"apps/v1", "deployments"}.
struct Resource {
  std::string api_version;
  std::string plural;
};

// An empty field selects all.
struct ListOptions {
  std::string ns;
  std::string label_selector;
  std::string field_selector;
};

// Its text comes from the cluster, so pass it through text::Printable before it reaches a terminal.
struct Object {
  // Empty if the type is cluster-scoped.
  std::string ns;
  std::string name;
  std::string uid;
  std::map<std::string, std::string> labels;
  // On the server's clock.
  std::optional<WallTime> created;
  // It has a deletionTimestamp.
  bool terminating = false;
  // The whole object as the server sent it. An item of a list may lack `kind` and `apiVersion`.
  std::string json;
  std::string resource_version;
};

struct ObjectList {
  std::vector<Object> items;
  // Watch from here to miss no change.
  std::string resource_version;
  // The server's clock, if its reply gave it. Take ages from this, since ours may be hours off.
  std::optional<WallTime> server_time;
};

struct ObjectEvent {
  enum class Type { kAdded, kModified, kDeleted };
  Type type = Type::kAdded;
  Object object;
};

struct Patch {
  enum class Type { kMerge, kJson, kApply };
  Type type = Type::kMerge;
  std::string json;
  // Who owns the fields that it sets. kApply needs one.
  std::string field_manager;
  // Lets kApply take fields from another manager.
  bool force = false;
};

// Shares the connection's sockets, login and limits with its controllers, and has a share of those
// limits that no backlog starves.
//
// Make, copy and destroy a Client on any thread. Call its members, and use their Handles, on the
// connection's strand. Each callback runs there, never before the call has returned, and may drop
// the Handle. A call goes on if its Client is destroyed.
//
// `ns` is empty for a cluster-scoped type. NotFound means that the apiserver named this very object
// as absent; any other 404 is Unknown. A name that is taken, a conflict and a failed precondition
// are Aborted. A name that is empty, or could change the path, is InvalidArgument.
class Client {
 public:
  template <typename Result>
  using Callback = std::function<void(absl::StatusOr<Result>)>;

  // The rate and the requests in flight of `config` bound this client and its copies, and never a
  // controller. If `config` or `connection` is not valid, every call fails with InvalidArgument.
  explicit Client(Connection connection, const ClientConfig& config = {});

  const Connection& connection() const;

  Handle Get(const Resource& resource, const std::string& ns, const std::string& name,
             Callback<Object> done) const;

  // Reads every page.
  Handle List(const Resource& resource, const ListOptions& options,
              Callback<ObjectList> done) const;

  // Reports each change after `resource_version`, which comes from a list. It ends only with
  // `on_broken`, after which you must list again. Informer does all that.
  Handle Watch(const Resource& resource, const ListOptions& options,
               const std::string& resource_version, std::function<void(ObjectEvent)> on_event,
               std::function<void(absl::Status)> on_broken) const;

  // Create and Patch answer with the object as it was stored.
  Handle Create(const Resource& resource, const std::string& ns, std::string json,
                Callback<Object> done) const;
  Handle Patch(const Resource& resource, const std::string& ns, const std::string& name,
               nsctl::Patch patch, Callback<Object> done) const;

  // Unless `uid` is empty, only the object with that UID is deleted. Dependents go in the
  // background. OK means that the deletion has begun, since a finalizer may keep the object.
  // It has none of the guards of Controller::Delete.
  Handle Delete(const Resource& resource, const std::string& ns, const std::string& name,
                const std::string& uid, std::function<void(absl::Status)> done) const;

 private:
  class Shared;
  std::shared_ptr<Shared> shared_;
};

// Keeps a copy of the matching objects: it lists, watches, and lists again whenever the watch
// breaks. Make, use and destroy it on the connection's strand. A handler may destroy it.
class Informer {
 public:
  // Any may be unset. The store already shows what a handler is told.
  struct Handlers {
    // An object is new, or differs from the copy in the store.
    std::function<void(const Object&)> on_changed;
    // It has gone, no longer matches, or was replaced by another of its name.
    std::function<void(const Object&)> on_removed;
    // Every object of the first list has been reported.
    std::function<void()> on_synced;
    // A list failed or the watch broke. The store is kept, and the informer tries again.
    std::function<void(const absl::Status&)> on_error;
  };
  // By namespace and name.
  using Store = std::map<std::pair<std::string, std::string>, Object>;

  Informer(Client client, Resource resource, ListOptions options, Handlers handlers);
  Informer(const Informer&) = delete;
  Informer& operator=(const Informer&) = delete;
  ~Informer();

  // Until then, an object that is not in the store may well exist.
  bool synced() const;
  const Store& store() const;

 private:
  class Loop;
  std::shared_ptr<Loop> loop_;
};

}  // namespace nsctl
