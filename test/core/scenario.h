// The shipped controller on the fake apiserver, in virtual time.
#pragma once

#include <gmock/gmock.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "core/slow_transport.h"
#include "nsctl/controller.h"
#include "nsctl/fake/api_server.h"
#include "nsctl/fake/virtual_clock.h"
#include "policy/fence.h"

namespace nsctl {

using namespace std::chrono_literals;
using fake::Verb;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

#define ASSERT_OK(status) ASSERT_EQ((status), absl::OkStatus())

inline constexpr const char* kHeld = R"({"metadata":{"finalizers":["example.com/hold"]}})";
inline constexpr const char* kReleased = R"({"metadata":{"finalizers":null}})";

struct Recorder : Observer {
  void OnLeadershipChanged(bool now) override { leading = now; }
  void OnBlocked(const Blocked& event) override { blocked.push_back(event); }
  void OnFinished(const Finished& event) override { finished.push_back(event); }
  void OnOrphansFound(const OrphansFound& event) override { orphans.push_back(event); }
  void OnRequestFinished(const RequestFinished& event) override {
    concurrency = event.concurrency_limit;
  }
  void OnWarning(const std::string& message) override { warnings.push_back(message); }
  void OnTerminating(const Terminating& event) override { terminating.push_back(event); }
  void OnReceipt(const Receipt& receipt) override { receipts.push_back(receipt); }
  void OnProgress(const NamespaceProgress& event) override { progress.push_back(event); }
  void OnStepAttempted(const StepAttempted& event) override { steps.push_back(event); }
  void OnStopped(const absl::Status& status) override { stopped = status; }

  bool leading = false;
  int concurrency = 0;
  std::vector<Blocked> blocked;
  std::vector<Finished> finished;
  std::vector<Terminating> terminating;
  std::vector<Receipt> receipts;
  std::vector<NamespaceProgress> progress;
  std::vector<StepAttempted> steps;
  std::vector<OrphansFound> orphans;
  std::vector<std::string> warnings;
  std::optional<absl::Status> stopped;
};

// As with a real clock, no two readings are the same.
class RestlessClock final : public Clock {
 public:
  explicit RestlessClock(std::shared_ptr<Clock> inner) : inner_(std::move(inner)) {}

  TimePoint Now() const override { return inner_->Now() + ++drift_; }
  WallTime WallNow() const override { return inner_->WallNow(); }
  Handle Schedule(Duration delay, std::function<void()> callback) override {
    return inner_->Schedule(delay, std::move(callback));
  }
  void Post(std::function<void()> callback) override { inner_->Post(std::move(callback)); }

 private:
  std::shared_ptr<Clock> inner_;
  mutable Duration drift_{};
};

class Scenario : public testing::Test {
 protected:
  explicit Scenario(fake::ServerConfig server = {.cost = {.round_trip = 2ms}})
      : server_(clock_, std::move(server)) {
    config_.random_seed = 7;
    config_.guard_reused_names = false;
  }

  void TearDown() override {
    controller_.reset();
    clock_->RunFor(1min);
    for (const fake::Violation& violation : server_.violations()) {
      ADD_FAILURE() << "rule " << violation.rule << ": " << violation.message;
    }
  }

  void Start() {
    const Duration hold = config_.test_cluster ? 0s : config_.hold;
    Connection connection =
        server_.Connect({.name = "nsctl",
                         .audit_with_hold = audited_ ? std::optional(hold) : std::nullopt,
                         .clears_early = config_.clear_early});
    if (delay_) connection.transport = std::make_shared<SlowTransport>(connection, delay_);
    if (restless_) connection.clock = std::make_shared<RestlessClock>(clock_);
    controller_ = *Controller::Start(connection, config_, &events_);
    clock_->RunFor(1s);
  }

  // Deletes new e2e namespaces "<prefix>0", "<prefix>1" and so on.
  void DeleteBurst(int count, const std::string& prefix = "e2e-") {
    for (int i = 0; i < count; ++i) {
      ASSERT_OK(server_.CreateE2eNamespace(prefix + std::to_string(i)));
      ASSERT_OK(server_.DeleteNamespace(prefix + std::to_string(i)));
    }
  }

  // Deletes a new namespace that holds one object.
  void DeleteHolding(const std::string& ns, std::string_view resource,
                     std::string_view json = "{}") {
    ASSERT_OK(server_.CreateNamespace(ns));
    ASSERT_OK(server_.Create(resource, ns, "thing", json));
    ASSERT_OK(server_.DeleteNamespace(ns));
  }

  // What a kube-controller-manager with an account for each controller leaves.
  void AddManagersObjects() {
    ASSERT_OK(server_.Create("serviceaccounts", "kube-system", "namespace-controller"));
    ASSERT_OK(server_.Create("configmaps", "default", "kube-root-ca.crt"));
  }

  // Returns once every apiserver would enforce it, as `nsctl fence --apply` does.
  void RaiseFence() {
    for (const policy::FencePart& part : policy::FenceParts(config_.fence.stock_user)) {
      ASSERT_EQ(server_.Call(Method::kPost, part.collection, serialize(part.object)).status, 201);
    }
    clock_->RunFor(6s);
  }

  void ForceFinalize(const std::string& ns) {
    boost::json::value object = NamespaceJson(ns);
    object.at("spec").as_object().clear();
    ASSERT_EQ(
        server_.Call(Method::kPut, "/api/v1/namespaces/" + ns + "/finalize", serialize(object))
            .status,
        200);
  }

  bool AllGoWithin(Duration limit) {
    return clock_->RunUntil([&] { return server_.CountTerminatingNamespaces() == 0; }, limit) &&
           server_.CountLeakedObjects() == 0;
  }

  std::int64_t Requests(std::optional<Verb> verb = {}, std::string resource = {}) {
    return server_.CountRequests(
        {.client = "nsctl", .verb = verb, .resource = std::move(resource)});
  }

  boost::json::value NamespaceJson(std::string_view ns) {
    return boost::json::parse(server_.Get("namespaces", "", ns).value());
  }

  // "status reason: message" of one condition.
  std::string ConditionOf(std::string_view ns, std::string_view type) {
    const boost::json::value object = NamespaceJson(ns);
    for (const auto& condition : object.at_pointer("/status/conditions").as_array()) {
      const auto text = [&](const char* key) { return std::string(condition.at(key).as_string()); };
      if (text("type") == type)
        return text("status") + " " + text("reason") + ": " + text("message");
    }
    return "absent";
  }

  std::shared_ptr<fake::VirtualClock> clock_ = std::make_shared<fake::VirtualClock>();
  fake::ApiServer server_;
  ControllerConfig config_;
  bool audited_ = true;
  bool restless_ = false;
  SlowTransport::Rule delay_;
  Recorder events_;
  std::unique_ptr<Controller> controller_;
};

}  // namespace nsctl
