#include "nsctl/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "base/status.h"
#include "kube/label_selector.h"

namespace nsctl {
namespace {

bool IsDnsName(std::string_view name) {
  return !name.empty() && name.front() != '.' && name.back() != '.' &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-' || c == '.';
         });
}

// Keeps the first complaint.
class ConfigChecker {
 public:
  void Require(bool holds, std::string_view field, std::string_view complaint) {
    if (!holds) status_.Update(absl::InvalidArgumentError(fmt::format("{} {}", field, complaint)));
  }
  void Count(int value, std::string_view field) {
    Require(value >= 1, field, "must be at least 1");
    Require(value <= 1'000'000, field, "must be at most 1000000");
  }
  void NotNegative(Duration value, std::string_view field) {
    Require(value >= Duration::zero(), field, "must not be negative");
    Require(value <= std::chrono::days(365), field, "must be at most a year");
  }
  void Positive(Duration value, std::string_view field) {
    Require(value > Duration::zero(), field, "must be positive");
    NotNegative(value, field);
  }
  void WholeSeconds(Duration value, std::string_view field) {
    Require(value >= std::chrono::seconds(1), field, "must be at least 1s");
    NotNegative(value, field);
  }
  void TypeNames(const std::vector<std::string>& types, std::string_view field) {
    for (const std::string_view type : types) {
      Require(IsDnsName(type.starts_with("*.") ? type.substr(2) : type), field,
              fmt::format("holds \"{}\"; write a type like secrets, widgets.example.com or "
                          "*.example.com",
                          type));
    }
  }
  void Selector(const std::string& selector, std::string_view field) {
    const absl::Status parsed = kube::LabelSelector::Parse(selector).status();
    Require(parsed.ok(), field, "cannot be used: " + text::MessageOf(parsed));
  }
  const absl::Status& status() const { return status_; }

 private:
  absl::Status status_;
};

void CheckElection(const LeaderElectionConfig& election, ConfigChecker& check) {
  check.Require(IsDnsName(election.lease_namespace), "leader_election.lease_namespace",
                "must be a namespace's name");
  check.Require(IsDnsName(election.lease_name), "leader_election.lease_name",
                "must be a lower-case DNS name");
  check.WholeSeconds(election.lease_duration, "leader_election.lease_duration");
  check.Positive(election.renew_deadline, "leader_election.renew_deadline");
  check.Positive(election.retry_period, "leader_election.retry_period");
  check.Require(election.lease_duration > election.renew_deadline, "leader_election.lease_duration",
                "must be longer than leader_election.renew_deadline");
  check.Require(election.renew_deadline > 1.2 * election.retry_period,
                "leader_election.renew_deadline",
                "must be longer than 1.2 times leader_election.retry_period");
}

// As the apiserver has it, except that the domain is required.
bool IsFinalizerName(std::string_view finalizer) {
  const std::size_t slash = finalizer.find('/');
  if (slash > 253 || !IsDnsName(finalizer.substr(0, slash))) return false;
  const std::string_view name = finalizer.substr(slash + 1);
  return !name.empty() && name.size() <= 63 && absl::ascii_isalnum(name.front()) &&
         absl::ascii_isalnum(name.back()) && std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
         });
}

void CheckSteps(const std::vector<CleanUpStep>& steps, ConfigChecker& check) {
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const CleanUpStep& step = steps[index];
    const std::string path = fmt::format("clean_up_steps[{}].", index);
    check.Require(IsFinalizerName(step.finalizer), path + "finalizer",
                  "must be a name with a domain, like example.com/dns-record");
    check.Require(std::ranges::count(steps, step.finalizer, &CleanUpStep::finalizer) == 1,
                  path + "finalizer", "is used by another step too");
    check.Selector(step.label_selector, path + "label_selector");
    check.Require(step.run != nullptr, path + "run", "must be set");
    check.Count(step.concurrency, path + "concurrency");
    check.Positive(step.timeout, path + "timeout");
  }
}

}  // namespace

absl::Status Validate(const ControllerConfig& config) {
  ConfigChecker check;
  check.NotNegative(config.hold, "hold");
  check.Count(config.workers, "workers");
  check.Count(config.parallel_deletes, "parallel_deletes");
  check.TypeNames(config.order, "order");
  check.TypeNames(config.before_pods, "before_pods");
  check.Selector(config.namespace_selector, "namespace_selector");
  check.Selector(config.disposable_selector, "disposable_selector");
  // A blank one, or "keep!=true", would vouch for namespaces that nobody has labelled.
  const auto disposable = kube::LabelSelector::Parse(config.disposable_selector);
  check.Require(config.disposable_selector.empty() || !disposable.ok() || !disposable->Matches({}),
                "disposable_selector", "must require a label; to turn it off, leave it empty");
  check.Require(
      std::ranges::none_of(
          config.fence.stock_user,
          [](char c) { return !absl::ascii_isprint(c) || c == '\'' || c == '"' || c == '\\'; }),
      "fence.stock_user", "must be printable ASCII, with no quote or backslash");
  for (const std::string& group : config.fence.aggregated_groups) {
    check.Require(IsDnsName(group), "fence.aggregated_groups",
                  fmt::format("holds \"{}\"; write a group like apps.openshift.io", group));
  }
  // A pattern that can match nothing would protect nothing, silently.
  for (const std::string& pattern : config.protected_namespaces) {
    const std::string name =
        pattern.ends_with('*') ? pattern.substr(0, pattern.size() - 1) + "x" : pattern;
    check.Require(IsDnsName(name) && name.find('.') == std::string::npos && name.size() <= 63 &&
                      name.front() != '-' && name.back() != '-',
                  "protected_namespaces",
                  fmt::format("holds \"{}\"; write a name like shop or prod-*", pattern));
  }
  check.Positive(config.identity_window, "identity_window");
  check.NotNegative(config.orphan_check_delay, "orphan_check_delay");
  check.NotNegative(config.slow_deletion, "slow_deletion");

  check.Require(config.client.qps > 0 && std::isfinite(config.client.qps), "client.qps",
                "must be positive");
  check.Count(config.client.burst, "client.burst");
  check.Count(config.client.max_in_flight, "client.max_in_flight");
  check.Positive(config.client.slow_request, "client.slow_request");
  check.WholeSeconds(config.client.request_timeout, "client.request_timeout");
  check.WholeSeconds(config.client.watch_timeout, "client.watch_timeout");
  check.Count(config.client.page_size, "client.page_size");

  check.Positive(config.backoff.base, "backoff.base");
  check.Positive(config.backoff.max, "backoff.max");
  check.Require(config.backoff.max >= config.backoff.base, "backoff.max",
                "must not be shorter than backoff.base");

  check.Positive(config.discovery.max_age, "discovery.max_age");
  for (const std::string& group : config.discovery.stateless_groups) {
    check.Require(IsDnsName(group), "discovery.stateless_groups",
                  fmt::format("holds \"{}\"; write a group like metrics.k8s.io", group));
  }

  check.Count(config.sweep.objects_per_request, "sweep.objects_per_request");
  check.NotNegative(config.sweep.linger, "sweep.linger");
  CheckElection(config.leader_election, check);
  CheckSteps(config.clean_up_steps, check);
  return check.status();
}

}  // namespace nsctl
