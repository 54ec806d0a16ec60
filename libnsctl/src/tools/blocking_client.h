// Blocking requests on one Connection, which all the steps of a command share.
#pragma once

#include <cstddef>
#include <functional>
#include <list>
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
#include "tools/metered_transport.h"

namespace nsctl::tools {

using kube::Find;
using kube::IsTerminating;
using kube::ItemsAt;
using kube::Json;
using kube::ParseJson;
using kube::TextAt;
using kube::TextsAt;
using text::Cannot;
using text::MessageOf;

// NotFound, from any call here, means that the apiserver itself said that the object is absent.
class BlockingClient {
 public:
  // Starts operation number `index`, which calls `finished` later, and last of all.
  using Starter = std::function<Handle(std::size_t index, std::function<void()> finished)>;

  static absl::StatusOr<std::unique_ptr<BlockingClient>> Open(const ClusterConfig& cluster,
                                                              const InspectOptions& options,
                                                              RequestTrace trace = nullptr);

  // Runs on the loop's connection.
  BlockingClient(std::unique_ptr<http::EventLoop> loop, InspectOptions options, RequestTrace trace);

  Connection connection() const { return {loop_->connection().clock, transport_}; }
  http::EventLoop& loop() { return *loop_; }
  kube::ApiClient& api() { return api_; }
  Clock& clock() const { return api_.clock(); }
  std::int64_t requests() const { return transport_->requests(); }

  // While the handle lives and `condition` holds, every wait ends at once, and requests fail with
  // DeadlineExceeded. It is asked after each callback on the strand.
  Handle GiveUpWhen(std::function<bool()> condition);
  // Likewise, once `timeout` has passed.
  Handle GiveUpAfter(Duration timeout);
  bool GaveUp() const;

  // Returns after `delay`, or sooner once `enough` holds.
  void Pause(Duration delay, const std::function<bool()>& enough = nullptr);

  // Runs `count` operations, as many at once as the limits allow.
  void RunAll(std::size_t count, const Starter& start);

  // Each result is the reply's JSON object. That of a GET is a named object.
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
  std::shared_ptr<MeteredTransport> transport_;
  kube::ApiClient api_;
  std::list<std::function<bool()>> reasons_to_give_up_;
};

// What a request fails with once the client has given up.
absl::Status NoReplyInTime();

// A DELETE that can hit only the object with this UID. `options` adds to its DeleteOptions.
kube::Call DeleteByUid(std::string path, const std::string& uid, boost::json::object options = {});

// For an object that a request failed on: skipped if it is gone, else failed.
Change ChangeFromError(const ObjectRef& object, const absl::Status& status);

}  // namespace nsctl::tools
