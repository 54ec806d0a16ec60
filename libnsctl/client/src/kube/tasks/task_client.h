// The requests of one coroutine, as Tasks.
#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/status.h"
#include "kube/delete_options.h"
#include "kube/discovery.h"
#include "kube/json_fields.h"
#include "kube/list.h"
#include "kube/tasks/task.h"

namespace nsctl::kube {

// NotFound, in place of an object, means that the apiserver itself said that this very object is
// absent. Any other 404 is Unknown.
class TaskClient {
 public:
  // Starts operation number `index`, which calls `finished` later, and last of all.
  using Starter = std::function<Handle(std::size_t index, std::function<void()> finished)>;

  TaskClient(ApiClient& api, std::vector<std::string> stateless_groups, Lane lane = Lane::kSmall,
             Duration head_start = {});

  ApiClient& api() const { return api_; }
  Clock& clock() const { return api_.clock(); }
  bool IsStateless(const std::string& group) const;

  // For work that begins now. A list that keeps it has its later pages sent ahead of newer work.
  Priority priority() const { return {lane_, clock().Now() - head_start_}; }

  // How many operations may wait in the ApiClient, whose window decides how many are sent.
  int width() const { return api_.config().max_in_flight; }

  // Runs `count` operations, width() at once but no more than `most`.
  Task<void> RunAll(std::size_t count, Starter start, int most = std::numeric_limits<int>::max());

  // Each result is the reply's JSON object. That of a GET is a named object.
  Task<std::vector<absl::StatusOr<Json>>> SendAll(const std::vector<Call>& calls);
  Task<absl::StatusOr<Json>> Send(const Call& call);
  Task<absl::StatusOr<Json>> Get(std::string path, const char* accept = kJson);
  Task<Reply> SendForReply(Call call);

  Task<absl::Status> List(ListQuery query, ItemSink on_item);

  // The clock that objects' timestamps come from, which may be hours from ours. The server gives
  // whole seconds and the reply takes time, so the result is never ahead of it.
  Task<absl::StatusOr<WallTime>> AskServerTime();

  Task<absl::StatusOr<Discovered>> DiscoverAll();
  // The types worth reading: those that can be listed, each store once. Stateless
  // groups that are down are left out.
  Task<absl::StatusOr<Discovered>> Discover();

  // Waits for the one result of what `start(done)` starts.
  template <typename Result, typename Start>
  Task<Result> Await(Start start) {
    std::optional<Result> result;
    Bell answered(clock());
    const Handle work = start([&](Result given) {
      result = std::move(given);
      answered.Ring();
    });
    co_await answered.Wait();
    co_return *std::move(result);
  }

 private:
  ApiClient& api_;
  std::vector<std::string> stateless_groups_;
  Lane lane_;
  Duration head_start_;
};

// A DELETE that can hit only the object with this UID, and so none if that is empty.
Call DeleteByUid(std::string path, const std::string& uid, DeleteTerms terms = {});

}  // namespace nsctl::kube
