#include "nsctl/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <optional>
#include <utility>

#include "kube/api_client.h"
#include "kube/discovery.h"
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
                               {"update", "", "namespaces", "finalize"}};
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
    if (!failure_.ok()) return failure_;
    return report_;
  }

 private:
  void Fail(std::string_view attempt, const absl::Status& cause) {
    // InvalidArgument is kept for the caller's own mistakes.
    failure_ = {absl::IsInvalidArgument(cause) ? absl::StatusCode::kUnknown : cause.code(),
                fmt::format("cannot {}: {}", attempt, std::string(cause.message()))};
  }

  // The part of the reply at the JSON `pointer`.
  boost::json::value Ask(std::string_view attempt, kube::Call call, std::string_view pointer) {
    if (!failure_.ok()) return nullptr;
    call.request.accept = kube::kJson;
    std::optional<kube::Reply> reply;
    const Handle sent =
        client_.Send(std::move(call), [&](kube::Reply result) { reply = std::move(result); });
    loop_.RunUntil([&] { return reply.has_value(); });
    if (reply->status.ok()) {
      boost::json::error_code error;
      const boost::json::value document = boost::json::parse(reply->body, error);
      if (const auto* found = document.find_pointer(pointer, error)) return *found;
      reply->status = absl::UnknownError("the reply is not that of a Kubernetes apiserver");
    }
    Fail(attempt, reply->status);
    return nullptr;
  }

  kube::Discovered Discover() {
    if (!failure_.ok()) return {};
    kube::Discoverer discoverer(client_);
    std::optional<absl::StatusOr<kube::Discovered>> result;
    const Handle fetch = discoverer.Fetch([&](auto fetched) { result = std::move(fetched); });
    loop_.RunUntil([&] { return result.has_value(); });
    if (!result->ok()) {
      Fail("discover the server's types", result->status());
      return {};
    }
    const std::vector<std::string>& stateless = config_.discovery.stateless_groups;
    for (const kube::FailedGroup& failed : (*result)->failed) {
      const bool blocking = std::count(stateless.begin(), stateless.end(), failed.group) == 0;
      report_.dead_apis.push_back({failed.group_version, failed.cause, blocking});
    }
    for (const std::string& name : (*result)->unparsable) {
      report_.dead_apis.push_back({name, "not a valid group and version"});
    }
    report_.types = static_cast<int>((*result)->types.size());
    return **std::move(result);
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
