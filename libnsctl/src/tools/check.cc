#include "nsctl/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <optional>
#include <utility>

#include "base/duration.h"
#include "kube/api_client.h"
#include "kube/discovery.h"
#include "kube/fence.h"
#include "kube/json_fields.h"
#include "kube/list.h"
#include "kube/type_names.h"
#include "net/http/event_loop.h"

namespace nsctl {
namespace {

struct Access {
  std::string verb;
  std::string group;
  std::string resource;
  std::string subresource;
  std::string ns;
  std::string name;
  bool required = true;
};

// What a controller needs besides access to the content of namespaces.
std::vector<Access> FixedNeeds(const ControllerConfig& config) {
  std::vector<Access> needs = {{"get", "", "namespaces"},
                               {"list", "", "namespaces"},
                               {"watch", "", "namespaces"},
                               {"update", "", "namespaces", "status"},
                               {"update", "", "namespaces", "finalize"},
                               // Discovery is checked against these.
                               {"list", "apiextensions.k8s.io", "customresourcedefinitions"},
                               {"list", "apiregistration.k8s.io", "apiservices"}};
  if (const LeaderElectionConfig& election = config.leader_election; election.enabled) {
    for (const std::string verb : {"get", "create", "update"}) {
      // The authorizer is not told the name of an object being created.
      needs.push_back({verb, "coordination.k8s.io", "leases", "", election.lease_namespace,
                       verb == "create" ? "" : election.lease_name});
    }
  }
  if (config.test_cluster) {
    needs.push_back({"list", "", "nodes"});
    needs.push_back({"patch", "", "persistentvolumeclaims"});
  }
  return needs;
}

MissingPermission AsMissing(const Access& access) {
  std::string resource = access.resource;
  if (!access.group.empty() && access.group != "*") resource += "." + access.group;
  if (!access.subresource.empty()) resource += "/" + access.subresource;
  return {access.verb, resource, access.ns, access.required};
}

bool StockWroteStatus(const kube::Json& ns) {
  return std::ranges::any_of(
      kube::ItemsAt(ns, "/metadata/managedFields"), [](const kube::Json& entry) {
        return kube::TextAt(entry, "/manager") == "kube-controller-manager" &&
               kube::Find(entry, "/fieldsV1/f:status") != nullptr;
      });
}

// Asks one question at a time. After the first failure it asks nothing more.
class Checker {
 public:
  Checker(http::EventLoop& loop, const ControllerConfig& config)
      : loop_(loop), config_(config), client_(loop.connection(), config.client) {}

  absl::StatusOr<CheckReport> Run() {
    const boost::json::value version =
        Ask("read the server's version", {.request = {.target = "/version"}}, "/gitVersion");
    if (version.is_string()) report_.server_version = version.get_string();
    const kube::Discovered discovered = Discover();
    for (const Access& access : FixedNeeds(config_)) {
      if (!IsAllowed(access)) report_.missing_permissions.push_back(AsMissing(access));
    }
    for (const char* verb : {"list", "delete", "deletecollection"}) {
      ReviewContent(verb, /*required=*/true, discovered);
    }
    if (config_.sweep.watch_blockers) ReviewContent("watch", /*required=*/false, discovered);
    LookForFence();
    if (!failure_.ok()) return failure_;
    LookForStock();
    ReviewSettings(discovered);
    return report_;
  }

 private:
  void Fail(std::string_view attempt, const absl::Status& cause) {
    // InvalidArgument is kept for the caller's own mistakes.
    failure_ = {absl::IsInvalidArgument(cause) ? absl::StatusCode::kUnknown : cause.code(),
                fmt::format("cannot {}: {}", attempt, std::string(cause.message()))};
  }

  // Starts an operation with a callback, and waits for what that is given.
  template <typename Result, typename Start>
  Result Await(const Start& start) {
    Result result;
    bool done = false;
    const Handle operation = start([&](Result given) {
      result = std::move(given);
      done = true;
    });
    loop_.RunUntil([&] { return done; });
    return result;
  }

  kube::Reply Send(const kube::Call& call) {
    return Await<kube::Reply>([&](auto done) { return client_.Send(call, done); });
  }

  // The part of the reply at the JSON `pointer`.
  boost::json::value Ask(std::string_view attempt, const kube::Call& call,
                         std::string_view pointer) {
    if (!failure_.ok()) return nullptr;
    kube::Reply reply = Send(call);
    if (reply.status.ok()) {
      const kube::Json document = kube::ParseJson(reply.body);
      if (const kube::Json* found = kube::Find(document, pointer)) return *found;
      reply.status = absl::UnknownError("the reply is not that of a Kubernetes apiserver");
    }
    Fail(attempt, reply.status);
    return nullptr;
  }

  kube::Discovered Discover() {
    if (!failure_.ok()) return {};
    kube::Discoverer discoverer(client_);
    auto result =
        Await<absl::StatusOr<kube::Discovered>>([&](auto done) { return discoverer.Fetch(done); });
    if (!result.ok()) {
      Fail("discover the server's types", result.status());
      return {};
    }
    const std::vector<std::string>& stateless = config_.discovery.stateless_groups;
    for (const kube::FailedGroup& failed : result->failed) {
      const bool blocking = std::count(stateless.begin(), stateless.end(), failed.group) == 0;
      report_.dead_apis.push_back({failed.group_version, failed.cause, blocking});
    }
    for (const std::string& name : result->unparsable) {
      report_.dead_apis.push_back({name, "not a valid group and version"});
    }
    report_.types = static_cast<int>(result->types.size());
    return *std::move(result);
  }

  void LookForFence() {
    if (!failure_.ok()) return;
    const auto fenced =
        Await<absl::StatusOr<bool>>([&](auto done) { return kube::ReadFence(client_, done); });
    report_.fenced = fenced.value_or(false);
    if (!fenced.ok()) report_.warnings.emplace_back(fenced.status().message());
  }

  // A read that fails is only one sign fewer.
  void LookForStock() {
    // Many renewals long, which leaves room for clocks that differ.
    constexpr std::chrono::minutes kFreshLease(1);
    const kube::Reply lease =
        Send({.request = {.target = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/"
                                    "kube-controller-manager"}});
    const auto renewed =
        text::ParseTimestamp(kube::TextAt(kube::ParseJson(lease.body), "/spec/renewTime"));
    if (renewed && *renewed > client_.clock().WallNow() - kFreshLease) {
      report_.stock_evidence.emplace_back("kube-controller-manager renews its Lease");
    }

    if (Send(
            {.request =
                 {.target = "/api/v1/namespaces/kube-system/serviceaccounts/namespace-controller"}})
            .status.ok()) {
      report_.stock_evidence.emplace_back("the namespace-controller service account exists");
    }

    std::string written;
    const auto on_namespace = [&](const kube::ObjectMeta& meta, std::string_view json) {
      if (written.empty() && StockWroteStatus(kube::ParseJson(json))) written = meta.name;
    };
    const kube::ListQuery terminating = {.path = std::string(kube::kNamespacesPath),
                                         .field_selector = "status.phase=Terminating"};
    Await<absl::StatusOr<kube::PageInfo>>([&](auto done) {
      return kube::ListPage(client_, terminating, on_namespace, done);
    }).IgnoreError();
    if (!written.empty()) {
      report_.stock_evidence.push_back(
          fmt::format("kube-controller-manager wrote the status of namespace \"{}\"", written));
    }
  }

  void ReviewSettings(const kube::Discovered& discovered) {
    const bool stock_seen = !report_.stock_evidence.empty();
    for (const std::string& entry : config_.order) {
      if (kube::ResolveTypeName(discovered, entry).empty()) {
        report_.warnings.push_back(fmt::format("order: \"{}\" matches no namespaced type", entry));
      }
    }
    if (stock_seen && !config_.order.empty()) {
      report_.warnings.emplace_back(
          "order cannot work beside the stock controller, which deletes in its own order");
    }
    if (stock_seen && !report_.fenced && (!config_.guard_reused_names || config_.test_cluster)) {
      report_.warnings.emplace_back(
          "with reused names unguarded and no fence, the stock controller can empty a namespace "
          "that is created again");
    }
  }

  bool IsAllowed(const Access& access) {
    boost::json::object review = {{"apiVersion", "authorization.k8s.io/v1"},
                                  {"kind", "SelfSubjectAccessReview"}};
    review["spec"].emplace_object()["resourceAttributes"] = {
        {"verb", access.verb},         {"group", access.group},
        {"resource", access.resource}, {"subresource", access.subresource},
        {"namespace", access.ns},      {"name", access.name}};
    const Request request = {.method = Method::kPost,
                             .target = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                             .content_type = kube::kJson,
                             .body = boost::json::serialize(review)};
    return Ask("review permissions", {.request = request, .verb = "create"}, "/status/allowed") ==
           boost::json::value(true);
  }

  // A role may name each type in place of "*".
  void ReviewContent(const std::string& verb, bool required, const kube::Discovered& discovered) {
    const Access everything = {.verb = verb, .group = "*", .resource = "*", .required = required};
    if (IsAllowed(everything)) return;
    std::vector<MissingPermission> missing;
    bool any_allowed = false;
    for (const auto& [name, type] : discovered.types) {
      if (verb == "deletecollection" && !type->can_delete_collection) continue;
      if ((verb == "list" || verb == "watch") && !type->can_list) continue;
      const Access access = {
          .verb = verb, .group = type->group, .resource = type->resource, .required = required};
      if (IsAllowed(access)) {
        any_allowed = true;
      } else {
        missing.push_back(AsMissing(access));
      }
    }
    if (!any_allowed) missing = {AsMissing(everything)};
    report_.missing_permissions.insert(report_.missing_permissions.end(), missing.begin(),
                                       missing.end());
  }

  http::EventLoop& loop_;
  const ControllerConfig& config_;
  kube::ApiClient client_;
  CheckReport report_;
  absl::Status failure_;
};

}  // namespace

bool CheckReport::ok() const {
  return std::ranges::none_of(missing_permissions, &MissingPermission::required) &&
         std::ranges::none_of(dead_apis, &DeadApi::blocking);
}

absl::StatusOr<CheckReport> Check(const ClusterConfig& cluster, const ControllerConfig& config) {
  if (absl::Status status = Validate(config); !status.ok()) return status;
  const auto loop = http::EventLoop::Open(cluster);
  if (!loop.ok()) return loop.status();
  return Checker(**loop, config).Run();
}

}  // namespace nsctl
