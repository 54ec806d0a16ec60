// A Kubernetes apiserver in memory, for testing controllers.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "nsctl/connection.h"
#include "nsctl/fake/config.h"

namespace nsctl::fake {

struct ClientOptions {
  // Tells this client's requests from others in counts and traces. The fence, where
  // its policy and binding exist, takes the client named "stock" for that controller.
  std::string name;

  // Audits the client as a namespace controller with this hold: whatever it does
  // against the safety rules is recorded in ApiServer::violations. So is the harm
  // that an unaudited controller does to the next owner of a name that it freed.
  std::optional<Duration> audit_with_hold;

  // Without it, the client is spared the random faults, the jitter and the refusals.
  bool meets_faults = true;

  // The audit allows it what ControllerConfig::clear_early does. In a namespace that is labelled
  // nsctl/disposable=true, it allows that to every client.
  bool clears_early = false;

  // The fence judges its deletes by the namespaces of this long ago, as an apiserver
  // whose cache is behind does.
  Duration namespace_cache_lag{};
};

struct Violation {
  // The number of the safety rule.
  int rule = 0;
  std::string message;
};

// A namespaced type that is not built in.
struct CustomType {
  std::string group;
  std::string plural;
  std::string kind;
  std::string version = "v1";
  // Only an aggregated API can lack the verb.
  bool delete_collection = true;
};

struct Reply {
  int status = 0;
  std::string body;
};

// Empty fields match everything.
struct RequestFilter {
  std::string client;
  std::optional<Verb> verb;
  std::string resource;
};

// The views last until the listener returns.
struct RequestSeen {
  std::string_view client;
  Verb verb = Verb::kGet;
  std::string_view resource;
  std::string_view ns;
  std::string_view target;
};

struct ObjectChanged {
  enum class Kind { kAdded, kModified, kRemoved };
  Kind kind = Kind::kAdded;
  std::string_view resource;
  // Empty for a cluster-scoped object, such as a namespace.
  std::string_view ns;
  std::string_view name;
  bool terminating = false;
};

// Use it only on the strand of its clock. It starts with the namespaces default,
// kube-system, kube-public and kube-node-lease.
//
// A slip that would let a test pass without testing throws std::invalid_argument:
// a chance outside 0 to 1, or a resource that cannot exist in a config, or that has
// never been served in Get or a count.
class ApiServer {
 public:
  explicit ApiServer(std::shared_ptr<Clock> clock, ServerConfig config = {});
  ApiServer(const ApiServer&) = delete;
  ApiServer& operator=(const ApiServer&) = delete;
  ~ApiServer();

  // Requests through a connection are counted, cost time and meet faults. It may
  // outlive the server, which then seems to be down.
  Connection Connect(ClientOptions options = {});

  // Direct access: admission and validation apply, but it takes no time, is not
  // counted and meets no random fault or Refusal. A PATCH is a merge patch.
  Reply Call(Method method, std::string_view target, std::string_view json = {});
  absl::Status CreateNamespace(std::string_view name);
  // With 14 objects of 9 types: 2 unscheduled pods, 5 events, and one each of
  // service account, config map, secret, service, role, role binding and replica
  // set. Types that are not served are left out.
  absl::Status CreateE2eNamespace(std::string_view name);
  absl::Status DeleteNamespace(std::string_view name);
  // `json` holds any further fields: R"({"spec":{"nodeName":"a"}})". For a
  // cluster-scoped resource, `ns` is empty.
  absl::Status Create(std::string_view resource, std::string_view ns, std::string_view name,
                      std::string_view json = "{}");
  // As behind a slow webhook: the create is admitted now, and stored after `delay`
  // whatever has become of the namespace, unless the name is taken or the type gone.
  absl::Status CreateSlowly(std::string_view resource, std::string_view ns, std::string_view name,
                            Duration delay);
  absl::Status Patch(std::string_view resource, std::string_view ns, std::string_view name,
                     std::string_view merge_patch);
  absl::Status Delete(std::string_view resource, std::string_view ns, std::string_view name);
  // The object as JSON, if it exists.
  std::optional<std::string> Get(std::string_view resource, std::string_view ns,
                                 std::string_view name) const;

  // To remove a type, delete its CustomResourceDefinition or APIService.
  absl::Status InstallCrd(const CustomType& type);
  absl::Status InstallAggregatedApi(const CustomType& type);
  // While down it answers 503, and is stale in discovery. Its objects are kept.
  absl::Status SetAggregatedApiUp(std::string_view group, bool up);

  void SetFaults(FaultConfig faults);
  // Breaks every connection, refuses new ones for `downtime`, and compacts.
  void Restart(Duration downtime);
  // Forgets history: older resource versions and continue tokens get 410.
  void Compact();

  bool HasNamespace(std::string_view name) const;
  std::int64_t CountTerminatingNamespaces() const;
  // An empty `resource` means every namespaced one, an empty `ns` everywhere.
  std::int64_t CountObjects(std::string_view resource = {}, std::string_view ns = {}) const;
  // Objects whose namespace does not exist. It visits every object.
  std::int64_t CountLeakedObjects() const;
  std::int64_t CountRequests(const RequestFilter& filter = {}) const;
  // What the cost model has charged its processors so far.
  Duration ProcessorTime() const;
  const std::vector<Violation>& violations() const;

  // Each replaces the previous listener. A listener may read the server; to
  // change it, schedule that on the clock.
  void OnRequest(std::function<void(const RequestSeen&)> listener);
  void OnChange(std::function<void(const ObjectChanged&)> listener);

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace nsctl::fake
