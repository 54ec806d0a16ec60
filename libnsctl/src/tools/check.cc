#include "tools/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <optional>
#include <utility>

#include "base/duration.h"
#include "kube/fence.h"
#include "kube/type_names.h"

namespace nsctl::tools {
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

kube::Call AccessReview(const Access& access) {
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
  return {.request = request, .verb = "create"};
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
  Checker(Client& client, const ControllerConfig& config) : client_(client), config_(config) {}

  Task<absl::StatusOr<CheckReport>> Run() {
    const kube::Call read_version{.request = {.target = "/version"}};
    const Json version = co_await Ask("read the server's version", read_version, "/gitVersion");
    if (version.is_string()) report_.server_version = version.get_string();
    const kube::Discovered discovered = co_await Discover();
    const std::vector<Access> needs = FixedNeeds(config_);
    for (const Access& access : needs) {
      const bool allowed = co_await IsAllowed(access);
      if (!allowed) report_.missing_permissions.push_back(AsMissing(access));
    }
    co_await ReviewContent("list", /*required=*/true, discovered);
    co_await ReviewContent("delete", /*required=*/true, discovered);
    co_await ReviewContent("deletecollection", /*required=*/true, discovered);
    if (config_.sweep.watch_blockers) {
      co_await ReviewContent("watch", /*required=*/false, discovered);
    }
    co_await LookForFence();
    if (!failure_.ok()) co_return failure_;
    co_await LookForStock();
    ReviewSettings(discovered);
    co_return report_;
  }

 private:
  void Fail(std::string_view attempt, const absl::Status& cause) {
    // InvalidArgument is kept for the caller's own mistakes.
    failure_ = {absl::IsInvalidArgument(cause) ? absl::StatusCode::kUnknown : cause.code(),
                fmt::format("cannot {}: {}", attempt, std::string(cause.message()))};
  }

  // The part of the reply at the JSON `pointer`.
  Task<Json> Ask(std::string_view attempt, const kube::Call& call, std::string_view pointer) {
    if (!failure_.ok()) co_return Json();
    kube::Reply reply = co_await client_.SendForReply(call);
    if (reply.status.ok()) {
      const kube::Json document = kube::ParseJson(reply.body);
      if (const kube::Json* found = kube::Find(document, pointer)) co_return *found;
      reply.status = absl::UnknownError("the reply is not that of a Kubernetes apiserver");
    }
    Fail(attempt, reply.status);
    co_return Json();
  }

  Task<kube::Discovered> Discover() {
    if (!failure_.ok()) co_return kube::Discovered();
    absl::StatusOr<kube::Discovered> result = co_await client_.DiscoverAll();
    if (!result.ok()) {
      Fail("discover the server's types", result.status());
      co_return kube::Discovered();
    }
    for (const kube::FailedGroup& failed : result->failed) {
      report_.dead_apis.push_back(
          {failed.group_version, failed.cause, !client_.IsStateless(failed.group)});
    }
    for (const std::string& name : result->unparsable) {
      report_.dead_apis.push_back({name, "not a valid group and version"});
    }
    report_.types = static_cast<int>(result->types.size());
    co_return *std::move(result);
  }

  Task<void> LookForFence() {
    if (!failure_.ok()) co_return;
    const auto read = [this](auto done) { return kube::ReadFence(client_.api(), done); };
    const auto fenced = co_await client_.Await<absl::StatusOr<bool>>(NoReplyInTime(), read);
    report_.fenced = fenced.value_or(false);
    if (!fenced.ok()) report_.warnings.emplace_back(fenced.status().message());
  }

  // A read that fails is only one sign fewer.
  Task<void> LookForStock() {
    // Many renewals long, which leaves room for clocks that differ.
    constexpr std::chrono::minutes kFreshLease(1);
    const absl::StatusOr<Json> lease = co_await client_.Get(
        "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager");
    const auto renewed = text::ParseTimestamp(lease.ok() ? TextAt(*lease, "/spec/renewTime") : "");
    if (renewed && *renewed > client_.clock().WallNow() - kFreshLease) {
      report_.stock_evidence.emplace_back("kube-controller-manager renews its Lease");
    }

    const absl::StatusOr<Json> account =
        co_await client_.Get("/api/v1/namespaces/kube-system/serviceaccounts/namespace-controller");
    if (account.ok()) {
      report_.stock_evidence.emplace_back("the namespace-controller service account exists");
    }

    std::string written;
    const auto on_namespace = [&](const kube::ObjectMeta& meta, std::string_view json) {
      if (written.empty() && StockWroteStatus(kube::ParseJson(json))) written = meta.name;
    };
    const kube::ListQuery terminating = {.path = std::string(kube::kNamespacesPath),
                                         .field_selector = "status.phase=Terminating"};
    const auto list = [&](auto done) {
      return kube::ListPage(client_.api(), terminating, on_namespace, done);
    };
    const auto page = co_await client_.Await<absl::StatusOr<kube::PageInfo>>(NoReplyInTime(), list);
    page.IgnoreError();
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

  Task<bool> IsAllowed(const Access& access) {
    const kube::Call review = AccessReview(access);
    const Json allowed = co_await Ask("review permissions", review, "/status/allowed");
    co_return allowed == Json(true);
  }

  // A role may name each type in place of "*".
  Task<void> ReviewContent(std::string verb, bool required, const kube::Discovered& discovered) {
    const Access everything = {.verb = verb, .group = "*", .resource = "*", .required = required};
    const bool all_allowed = co_await IsAllowed(everything);
    if (all_allowed) co_return;
    std::vector<MissingPermission> missing;
    bool any_allowed = false;
    for (const auto& [name, type] : discovered.types) {
      if (verb == "deletecollection" && !type->can_delete_collection) continue;
      if ((verb == "list" || verb == "watch") && !type->can_list) continue;
      const Access access = {
          .verb = verb, .group = type->group, .resource = type->resource, .required = required};
      const bool allowed = co_await IsAllowed(access);
      if (allowed) {
        any_allowed = true;
      } else {
        missing.push_back(AsMissing(access));
      }
    }
    if (!any_allowed) missing.assign(1, AsMissing(everything));
    report_.missing_permissions.insert(report_.missing_permissions.end(), missing.begin(),
                                       missing.end());
  }

  Client& client_;
  const ControllerConfig& config_;
  CheckReport report_;
  absl::Status failure_;
};

}  // namespace

Task<absl::StatusOr<CheckReport>> Check(Client& client, const ControllerConfig& config) {
  Checker checker(client, config);
  co_return co_await checker.Run();
}

}  // namespace nsctl::tools

bool nsctl::CheckReport::ok() const {
  return std::ranges::none_of(missing_permissions, &MissingPermission::required) &&
         std::ranges::none_of(dead_apis, &nsctl::DeadApi::blocking);
}
