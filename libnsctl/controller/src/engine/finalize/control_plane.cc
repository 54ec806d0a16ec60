#include "engine/finalize/control_plane.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/status.h"
#include "kube/delete_options.h"
#include "kube/list.h"
#include "nsctl/text.h"
#include "policy/fence.h"

namespace nsctl::controller {
namespace {

constexpr const char* kSystemAccounts = "/api/v1/namespaces/kube-system/serviceaccounts/";
constexpr const char* kManagerLease =
    "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager";

// Objects that the control plane itself keeps, and puts back. The last two are there without a
// manager too.
struct ProbeTarget {
  const char* collection;
  const char* name;
};
constexpr std::array kProbeTargets = {
    ProbeTarget{"/api/v1/namespaces/default/configmaps", "kube-root-ca.crt"},
    ProbeTarget{"/api/v1/namespaces/default/services", "kubernetes"},
    ProbeTarget{"/api/v1/namespaces/kube-system/configmaps", "extension-apiserver-authentication"}};

// Each apiserver gets this long to begin enforcing a new fence, just as it gets the hold to learn
// of a deletion.
constexpr Duration kTimeToSpread = std::chrono::seconds(5);

// When anyone last wrote it, on the server's clock. The manager's writes of its status do not
// count.
WallTime LastChangeOf(const kube::Json& object) {
  WallTime last = text::ParseTimestamp(kube::TextAt(object, "/metadata/creationTimestamp"))
                      .value_or(WallTime());
  for (const kube::Json& entry : kube::ItemsAt(object, "/metadata/managedFields")) {
    if (!kube::TextAt(entry, "/subresource").empty()) continue;
    last = std::max(last, text::ParseTimestamp(kube::TextAt(entry, "/time")).value_or(last));
  }
  return last;
}

class ControlPlaneRead {
 public:
  ControlPlaneRead(kube::ApiClient& client, const std::string& stock_user,
                   Done<policy::ControlPlaneFacts> done)
      : client_(client), expected_(policy::FenceParts(stock_user)), done_(std::move(done)) {}

  void Start() {
    for (std::size_t part = 0; part < expected_.size(); ++part) ReadPart(part);
    Exists(std::string(kSystemAccounts) + "namespace-controller", stock_account_);
  }

 private:
  // Absent if it could not be read.
  using Presence = std::optional<bool>;

  void Await(Handle request) {
    ++pending_;
    requests_.push_back(std::move(request));
  }

  void Arrive(const absl::Status& status) {
    const bool is_final = status.ok() || absl::IsNotFound(status) ||
                          absl::IsPermissionDenied(status) || absl::IsInvalidArgument(status);
    facts_.troubled = facts_.troubled || !is_final;
    if (--pending_ == 0 && !std::exchange(following_up_, true)) FollowUp();
    if (pending_ == 0) Finish();
  }

  // A list, unlike a GET, says where to watch from.
  void ReadPart(std::size_t part) {
    const std::string kind = kube::TextAt(expected_[part].object, "/kind");
    flaws_[part] = fmt::format("there is no {} {}", kind, policy::kFenceName);
    Await(kube::ListAll(
        client_,
        {.path = expected_[part].collection,
         .metadata_only = false,
         .field_selector = policy::kFenceSelector,
         .priority = {kube::Lane::kAhead}},
        [this, part](const kube::ObjectMeta& meta, std::string_view json) {
          if (meta.name != policy::kFenceName) return;
          const kube::Json installed = kube::ParseJson(json);
          flaws_[part] = policy::FlawIn(installed, expected_[part]);
          changed_at_ = std::max(changed_at_, LastChangeOf(installed));
        },
        [this, part](const absl::StatusOr<kube::PageInfo>& page) {
          if (page.ok()) {
            facts_.fence_versions[part] = page->resource_version;
          } else if (absl::IsNotFound(page.status())) {
            flaws_[part] = policy::kFenceNotServed;
          } else {
            flaws_[part] = text::MessageOf(text::Cannot("read the fence", page.status()));
          }
          Arrive(page.status());
        }));
  }

  void Exists(std::string path, Presence& presence) {
    Await(client_.Send({.request = {.target = std::move(path), .accept = kube::kAcceptMetadata},
                        .priority = {kube::Lane::kAhead}},
                       [this, &presence](const kube::Reply& reply) {
                         if (reply.head.date) server_time_ = *reply.head.date;
                         if (reply.status.ok() || kube::SaysObjectIsGone(reply)) {
                           presence = reply.status.ok();
                         } else {
                           unread_.Update(reply.status);
                         }
                         Arrive(reply.status);
                       }));
  }

  void FollowUp() {
    facts_.fence_flaw = flaws_[0].empty() ? flaws_[1] : flaws_[0];
    facts_.fence_installed = facts_.fence_flaw.empty();
    if (facts_.fence_installed) ProbeOnceSpread();
    if (stock_account_ != false) return;
    Exists(kManagerLease, manager_lease_);
    Exists(std::string(kSystemAccounts) + "default", default_account_);
    Exists(std::string(kSystemAccounts) + "service-account-controller", controller_account_);
  }

  void ProbeOnceSpread() {
    // Both times are cut to whole seconds.
    const Duration age = server_time_ - changed_at_ - std::chrono::seconds(1);
    if (age >= kTimeToSpread) return Probe(0);
    Await(client_.clock().Schedule(kTimeToSpread - std::max(age, Duration::zero()), [this] {
      Probe(0);
      Arrive(absl::OkStatus());
    }));
  }

  void Probe(std::size_t target) {
    kube::Call call = kube::DeleteCall(kProbeTargets[target].collection,
                                       {.dry_run = true, .empty_preconditions = true});
    call.verb = "deletecollection";
    call.priority = {kube::Lane::kAhead};
    kube::AddQuery(call.request.target, "fieldSelector",
                   fmt::format("metadata.name={}", kProbeTargets[target].name));
    // A consistent list would make the census wait for this type's cache.
    kube::AddQuery(call.request.target, "resourceVersion", "0");
    // The body's is what counts; this one is for a proxy that drops a DELETE's body.
    kube::AddQuery(call.request.target, "dryRun", "All");
    Await(client_.Send(std::move(call), [this, target](const kube::Reply& reply) {
      const bool found_nothing = reply.status.ok()
                                     ? kube::ItemsAt(kube::ParseJson(reply.body), "/items").empty()
                                     : kube::SaysNotFound(reply.status);
      // The apiserver reports one policy's refusal, in no fixed order. Any shows that it runs them.
      const bool enforced = policy::IsRefusalByAnyPolicy(reply.status);
      // Webhooks that mutate come before policies, and may cover only this type or namespace.
      const bool intercepted =
          !enforced && (reply.head.status / 100 == 4 || reply.head.status == 500);
      if ((found_nothing || intercepted) && target + 1 < kProbeTargets.size()) {
        Probe(target + 1);
        return Arrive(absl::OkStatus());
      }
      if (found_nothing) {
        facts_.fence_flaw = "the fence cannot be probed, as default/kube-root-ca.crt is missing";
      } else if (reply.status.ok()) {
        facts_.fence_flaw =
            "the apiserver does not enforce the fence; is its ValidatingAdmissionPolicy admission "
            "plugin disabled?";
      } else if (!enforced) {
        facts_.fence_flaw = text::MessageOf(text::Cannot("probe the fence", reply.status));
      }
      Arrive(reply.status);
    }));
  }

  void Finish() {
    facts_.stock_account = stock_account_ == true;
    if (facts_.stock_account) {
      facts_.sign_of_stock = "the namespace-controller service account exists";
    } else if (!unread_.ok()) {
      facts_.sign_of_stock = text::MessageOf(text::Cannot("look for its account", unread_));
    } else if ((*manager_lease_ || *default_account_) && !*controller_account_) {
      facts_.sign_of_stock =
          "a kube-controller-manager runs without an account for each controller";
    } else {
      facts_.sign_of_stock.clear();
    }
    done_(std::move(facts_));
  }

  kube::ApiClient& client_;
  const std::array<policy::FencePart, 2> expected_;
  Done<policy::ControlPlaneFacts> done_;
  policy::ControlPlaneFacts facts_;
  std::array<std::string, 2> flaws_;
  WallTime changed_at_;
  WallTime server_time_ = client_.clock().WallNow();
  Presence stock_account_;
  // A manager leaves the first two, and the third only if its controllers have accounts.
  Presence manager_lease_;
  Presence default_account_;
  Presence controller_account_;
  absl::Status unread_;
  bool following_up_ = false;
  int pending_ = 0;
  std::vector<Handle> requests_;
};

}  // namespace

Handle ReadControlPlane(kube::ApiClient& client, const std::string& stock_user,
                        Done<policy::ControlPlaneFacts> done) {
  return kube::Launch<ControlPlaneRead>(client, stock_user, std::move(done));
}

}  // namespace nsctl::controller
