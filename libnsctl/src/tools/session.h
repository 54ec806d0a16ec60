// Blocking requests to one cluster, on the calling thread.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/status.h"
#include "kube/discovery.h"
#include "kube/json_fields.h"
#include "kube/list.h"
#include "net/http/event_loop.h"
#include "nsctl/inspection.h"

namespace nsctl::tools {

using kube::Find;
using kube::IsTerminating;
using kube::ItemsAt;
using kube::Json;
using kube::ParseJson;
using kube::TextAt;
using kube::TextsAt;
using text::Cannot;

class Session {
 public:
  // Starts operation number `index`, which calls `finished` later, and last of all.
  using Starter = std::function<Handle(std::size_t index, std::function<void()> finished)>;

  static absl::StatusOr<std::unique_ptr<Session>> Open(const ClusterConfig& cluster,
                                                       const InspectOptions& options);

  Session(std::unique_ptr<http::EventLoop> loop, InspectOptions options);

  http::EventLoop& loop() { return *loop_; }
  kube::ApiClient& client() { return client_; }

  // After `timeout`, every wait ends at once, and requests fail with DeadlineExceeded.
  void ExpireAfter(Duration timeout);
  bool expired() const { return expired_; }

  // Runs `count` operations, as many at once as the client allows.
  void RunAll(std::size_t count, const Starter& start);

  // Each result is the reply's JSON object.
  std::vector<absl::StatusOr<Json>> SendAll(const std::vector<kube::Call>& calls);
  absl::StatusOr<Json> Send(const kube::Call& call);
  absl::StatusOr<Json> Get(std::string path);

  absl::Status List(const kube::ListQuery& query, const kube::ItemSink& on_item);

  // The types worth reading: those that can be listed, each store once. Stateless
  // groups that are down are left out.
  absl::StatusOr<kube::Discovered> Discover();
  bool IsStateless(const std::string& group) const;

 private:
  std::unique_ptr<http::EventLoop> loop_;
  InspectOptions options_;
  kube::ApiClient client_;
  Handle expiry_;
  bool expired_ = false;
};

// A DELETE that can hit only the object with this UID.
kube::Call DeleteByUid(std::string path, const std::string& uid);

absl::Status ValidateNamespaceName(const std::string& name);

// For an object that a request failed on: skipped if it is gone, else failed.
Change ChangeFromError(const ObjectRef& object, const absl::Status& status);

}  // namespace nsctl::tools
