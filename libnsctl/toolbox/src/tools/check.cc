#include "tools/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "kube/access_review.h"
#include "kube/type_names.h"
#include "nsctl/text.h"
#include "policy/grounds.h"
#include "tools/fence.h"

namespace nsctl::tools {
namespace {

using kube::Access;

constexpr const char* kAdmissionGroup = "admissionregistration.k8s.io";

// What a controller needs besides access to the content of namespaces.
std::vector<Access> FixedNeeds(const ControllerConfig& config) {
  std::vector<Access> needs = {{"get", "", "namespaces"},
                               {"list", "", "namespaces"},
                               {"watch", "", "namespaces"},
                               // Discovery is checked against these.
                               {"list", "apiextensions.k8s.io", "customresourcedefinitions"},
                               {"list", "apiregistration.k8s.io", "apiservices"}};
  if (config.observe) return needs;
  needs.insert(needs.begin() + 3,
               {{"update", "", "namespaces", "status"}, {"update", "", "namespaces", "finalize"}});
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

// Without these a controller still empties namespaces.
std::vector<Access> OptionalNeeds(const ControllerConfig& config) {
  std::vector<Access> needs;
  if (config.observe) return needs;
  if (config.guard_reused_names && !config.test_cluster) {
    // To find the fence and the stock controller.
    needs = {
        {"list", kAdmissionGroup, "validatingadmissionpolicies"},
        {"list", kAdmissionGroup, "validatingadmissionpolicybindings"},
        {"get", "", "serviceaccounts", "", "kube-system"},
        {"get", "coordination.k8s.io", "leases", "", "kube-system", "kube-controller-manager"}};
  }
  if (config.slow_deletion > Duration::zero())
    needs.push_back({"create", "", "events", "", "default"});
  return needs;
}

MissingPermission AsMissing(const Access& access, bool required = true) {
  std::string resource = access.resource;
  if (!access.group.empty() && access.group != "*") resource += "." + access.group;
  if (!access.subresource.empty()) resource += "/" + access.subresource;
  return {access.verb, resource, access.ns, required};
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
  Checker(TaskClient& client, const ControllerConfig& config) : client_(client), config_(config) {}

  Task<absl::StatusOr<CheckReport>> Run() {
    const kube::Call read_version{.request = {.target = "/version"}};
    const Json version = co_await Ask("read the server's version", read_version, "/gitVersion");
    if (version.is_string()) report_.server_version = version.get_string();
    const kube::Discovered discovered = co_await Discover();
    co_await Review(FixedNeeds(config_), /*required=*/true);
    co_await Review(OptionalNeeds(config_), /*required=*/false);
    co_await ReviewContent("list", /*required=*/true, discovered);
    if (config_.observe) {
      report_.why_not_fenced = "an observer does not probe it";
      if (!failure_.ok()) co_return failure_;
      co_return report_;
    }
    co_await ReviewContent("delete", /*required=*/true, discovered);
    co_await ReviewContent("deletecollection", /*required=*/true, discovered);
    if (config_.sweep.watch_blockers) {
      co_await ReviewContent("watch", /*required=*/false, discovered);
    }
    if (!failure_.ok()) co_return failure_;
    const policy::ControlPlaneFacts control_plane = co_await CheckControlPlane(client_, config_);
    co_await LookForStock(control_plane);
    ReviewGrounds(control_plane, discovered);
    ReviewSettings(discovered);
    if (!control_plane.fence_flaw.empty()) co_await WarnIfConfinementNeedsFence();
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

  void ReviewGrounds(const policy::ControlPlaneFacts& control_plane,
                     const kube::Discovered& discovered) {
    const std::vector<std::string> unfenced = policy::UnfencedGroups(
        discovered, config_.discovery.stateless_groups, config_.fence.aggregated_groups);
    const policy::GroundsFacts facts{
        .declared = !config_.guard_reused_names || config_.test_cluster,
        .stock_user_named = !config_.fence.stock_user.empty(),
        .control_plane = &control_plane,
        .unfenced_groups = unfenced,
        .seen_of_stock = stock_wrote_};
    report_.why_not_fenced = policy::WhyNotFenced(facts);
    report_.fenced = report_.why_not_fenced.empty();
    report_.fence_installed = control_plane.fence_installed;
    report_.leaves_to_stock = policy::GroundsFor(facts) == policy::Grounds::kNone;
  }

  // A read that fails is only one sign fewer.
  Task<void> LookForStock(const policy::ControlPlaneFacts& control_plane) {
    // Many renewals long, which leaves room for clocks that differ.
    constexpr std::chrono::minutes kFreshLease(1);
    const absl::StatusOr<Json> lease = co_await client_.Get(
        "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager");
    const auto renewed = text::ParseTimestamp(lease.ok() ? TextAt(*lease, "/spec/renewTime") : "");
    const absl::StatusOr<WallTime> now = co_await client_.AskServerTime();
    if (renewed && now.ok() && *renewed > *now - kFreshLease) {
      report_.stock_evidence.emplace_back("kube-controller-manager renews its Lease");
    }

    if (control_plane.stock_account) report_.stock_evidence.push_back(control_plane.sign_of_stock);

    std::string written;
    const auto on_namespace = [&](const kube::ObjectMeta& meta, std::string_view json) {
      if (written.empty() && StockWroteStatus(kube::ParseJson(json))) written = meta.name;
    };
    const kube::ListQuery terminating = {.path = std::string(kube::kNamespacesPath),
                                         .field_selector = "status.phase=Terminating"};
    const auto list = [&](auto done) {
      return kube::ListPage(client_.api(), terminating, on_namespace, done);
    };
    const auto page = co_await client_.Await<absl::StatusOr<kube::PageInfo>>(list);
    page.IgnoreError();
    if (!written.empty()) {
      stock_wrote_ =
          fmt::format("kube-controller-manager wrote the status of namespace \"{}\"", written);
      report_.stock_evidence.push_back(stock_wrote_);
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

  // The chart's second policy is cheap because it passes over what the fence judges.
  Task<void> WarnIfConfinementNeedsFence() {
    const kube::ListQuery query = {
        .path = fmt::format("/apis/{}/v1/validatingadmissionpolicies", kAdmissionGroup),
        .metadata_only = false,
        .field_selector = "metadata.name=nsctl-confinement"};
    const kube::ItemSink warn = [this](const kube::ObjectMeta&, std::string_view json) {
      const Json policy = ParseJson(json);
      for (const Json& condition : ItemsAt(policy, "/spec/matchConditions")) {
        if (TextAt(condition, "/name") != "not-judged-by-the-fence") continue;
        report_.warnings.emplace_back(
            "the policy nsctl-confinement relies on the fence; without it, nsctl's account may be "
            "able to empty a live namespace");
      }
    };
    // The fence's flaw already says if policies cannot be read.
    const absl::Status listed = co_await client_.List(query, warn);
    listed.IgnoreError();
  }

  Task<void> Review(std::vector<Access> needs, bool required) {
    for (const Access& access : needs) {
      const bool allowed = co_await IsAllowed(access);
      if (!allowed) report_.missing_permissions.push_back(AsMissing(access, required));
    }
  }

  Task<bool> IsAllowed(const Access& access) {
    const kube::Call review = kube::AccessReview(access);
    const Json allowed = co_await Ask("review permissions", review, "/status/allowed");
    co_return allowed == Json(true);
  }

  // A role may name each type in place of "*".
  Task<void> ReviewContent(std::string verb, bool required, const kube::Discovered& discovered) {
    const Access everything = {.verb = verb, .group = "*", .resource = "*"};
    const bool all_allowed = co_await IsAllowed(everything);
    if (all_allowed) co_return;
    std::vector<MissingPermission> missing;
    bool any_allowed = false;
    for (const auto& [name, type] : discovered.types) {
      if (verb == "deletecollection" && !type->can_delete_collection) continue;
      if ((verb == "list" || verb == "watch") && !type->can_list) continue;
      const Access access = {.verb = verb, .group = type->group, .resource = type->resource};
      const bool allowed = co_await IsAllowed(access);
      if (allowed) {
        any_allowed = true;
      } else {
        missing.push_back(AsMissing(access, required));
      }
    }
    if (!any_allowed) missing.assign(1, AsMissing(everything, required));
    report_.missing_permissions.insert(report_.missing_permissions.end(), missing.begin(),
                                       missing.end());
  }

  TaskClient& client_;
  const ControllerConfig& config_;
  CheckReport report_;
  std::string stock_wrote_;
  absl::Status failure_;
};

}  // namespace

Task<absl::StatusOr<CheckReport>> Check(TaskClient& client, const ControllerConfig& config) {
  Checker checker(client, config);
  co_return co_await checker.Run();
}

}  // namespace nsctl::tools

bool nsctl::CheckReport::ok() const {
  return std::ranges::none_of(missing_permissions, &MissingPermission::required) &&
         std::ranges::none_of(dead_apis, &nsctl::DeadApi::blocking);
}
