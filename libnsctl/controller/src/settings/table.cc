// The one table behind the flags, the config file and `nsctl config`.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/enumerators.h"
#include "nsctl/settings.h"
#include "nsctl/text.h"
#include "settings/table.h"

namespace nsctl {
namespace {

using Strings = std::vector<std::string>;

template <typename Enum>
std::vector<std::string_view> Choices(Enum) {
  std::vector<std::string_view> names;
  for (const Enum value : Enumerators<Enum>()) names.push_back(NameOf(value));
  return names;
}

absl::Status NotA(std::string_view expected, const std::string& text) {
  return absl::InvalidArgumentError(fmt::format("\"{}\" is not {}", text, expected));
}

absl::Status ParseInto(const std::string& text, bool* target) {
  return absl::SimpleAtob(text, target) ? absl::OkStatus() : NotA("true or false", text);
}

absl::Status ParseInto(const std::string& text, int* target) {
  return absl::SimpleAtoi(text, target) ? absl::OkStatus() : NotA("a 32-bit whole number", text);
}

absl::Status ParseInto(const std::string& text, double* target) {
  const bool parsed = absl::SimpleAtod(text, target) && std::isfinite(*target);
  return parsed ? absl::OkStatus() : NotA("a number", text);
}

absl::Status ParseInto(const std::string& text, Duration* target) {
  const absl::StatusOr<Duration> duration = text::ParseDuration(text);
  if (duration.ok()) *target = *duration;
  return duration.status();
}

absl::Status ParseInto(const std::string& text, std::string* target) {
  *target = text;
  return absl::OkStatus();
}

absl::Status ParseInto(const std::string& text, Strings* target) {
  target->clear();
  for (const absl::string_view item : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    target->emplace_back(absl::StripAsciiWhitespace(item));
  }
  return absl::OkStatus();
}

template <typename Enum>
absl::Status ParseInto(const std::string& text, Enum* target) {
  const auto names = Choices(*target);
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) return NotA(fmt::format("one of {}", fmt::join(names, ", ")), text);
  *target = static_cast<Enum>(found - names.begin());
  return absl::OkStatus();
}

}  // namespace

std::vector<Setting> SettingsTable(Settings& settings) {
  constexpr Audiences kSweeps = kForRun | kForDelete;
  ControllerConfig& top = settings.controller;
  ClientConfig& client = top.client;
  SweepConfig& sweep = top.sweep;
  LeaderElectionConfig& election = top.leader_election;
  return {
      {"hold", "--hold", &top.hold, kSweeps,
       "Wait after seeing a deletion, so that every apiserver knows of it"},
      {"workers", "--workers", &top.workers, kSweeps, "Most namespaces being emptied at once"},
      {"parallel_deletes", "--parallel-deletes", &top.parallel_deletes, kSweeps,
       "Most deletes in flight for one namespace"},
      {"order", "--order", &top.order, kSweeps,
       "Types to remove one after another, after pods and before the rest"},
      {"before_pods", "--before-pods", &top.before_pods, kForRun,
       "Types to delete at first sight, while their operator's pod still runs"},
      {"clear_early", "--clear-early", &top.clear_early, kSweeps,
       "Clear namespaces during the hold, running pods too"},
      {"disposable_selector", "--disposable-selector", &top.disposable_selector, kSweeps,
       "Clear these namespaces early, and give their pods 1s; empty turns it off"},
      {"namespace_selector", "--namespace-selector", &top.namespace_selector, kSweeps,
       "Touch only namespaces that match this label selector"},
      {"test_cluster", "--test-cluster", &top.test_cluster, kSweeps,
       "For envtest: no hold, no grace periods, no built-in finalizers"},
      {"identity_window", "--identity-window", &top.identity_window, kSweeps,
       "Oldest read of a namespace's UID that a delete may rely on"},
      {"orphan_check_delay", "--orphan-check-delay", &top.orphan_check_delay, kSweeps,
       "Look for late objects this long after finalizing; 0 turns it off"},
      {"remove_late_objects", "--remove-late-objects", &top.remove_late_objects, kSweeps,
       "Delete what lands after a finalize, besides reporting it"},
      {"guard_reused_names", "--guard-reused-names", &top.guard_reused_names, kSweeps,
       "Free no name that the stock controller may still be deleting in"},
      {"act_as_stock", "--act-as-stock", &top.act_as_stock, kSweeps,
       "Impersonate the stock controller where allowed, and so take its API priority"},
      {"protected_namespaces", "--protected-namespaces", &top.protected_namespaces, kForDelete,
       "Never delete these, nor the file's, default or kube-*"},
      {"observe", "--observe", &top.observe, kForRun,
       "Only measure deletions and name what blocks them; write nothing"},
      {"slow_deletion", "--slow-deletion", &top.slow_deletion, kForRun,
       "A deletion that took longer leaves an Event; 0 turns it off"},

      {"fence.stock_user", "--stock-user", &top.fence.stock_user, kSweeps | kForFence,
       "The user that the stock controller deletes as, if it has no account of its own"},
      {"fence.aggregated_groups", "--fenced-groups", &top.fence.aggregated_groups,
       kSweeps | kForFence, "Aggregated API groups whose servers enforce admission policies"},

      {"client.qps", "--qps", &client.qps, kSweeps, "Requests a second"},
      {"client.burst", "--burst", &client.burst, kSweeps, "Requests allowed at once after a pause"},
      {"client.max_in_flight", "--max-in-flight", &client.max_in_flight, kSweeps,
       "Most requests in flight, not counting watches"},
      {"client.adaptive_concurrency", "--adaptive-concurrency", &client.adaptive_concurrency,
       kSweeps, "Steer the number in flight, below that bound"},
      {"client.slow_request", "--slow-request", &client.slow_request, kSweeps,
       "Latency that counts as slow"},
      {"client.request_timeout", "--request-timeout", &client.request_timeout, kForAll,
       "Time allowed for one request"},
      {"client.watch_timeout", "--watch-timeout", &client.watch_timeout, kSweeps,
       "How often a watch is renewed"},
      {"client.page_size", "--page-size", &client.page_size, kSweeps, "Most objects in one page"},

      {"backoff.base", "--backoff-base", &top.backoff.base, kSweeps,
       "First delay before a blocked namespace is tried again"},
      {"backoff.max", "--backoff-max", &top.backoff.max, kSweeps, "Longest such delay"},

      {"discovery.cache", "--discovery-cache", &top.discovery.cache, kSweeps,
       "Share discovery between sweeps"},
      {"discovery.max_age", "--discovery-max-age", &top.discovery.max_age, kSweeps,
       "Oldest discovery that a namespace may be finalized on"},
      {"discovery.stateless_groups", "--stateless-groups", &top.discovery.stateless_groups, kForAll,
       "API groups that store nothing, and so block no namespace while down"},

      {"sweep.census", "--census", &sweep.census, kSweeps,
       "Ask which types have objects, and delete only those"},
      {"sweep.planner", "--planner", &sweep.planner, kSweeps,
       "Ask each namespace where a type is too large to list cluster-wide"},
      {"sweep.objects_per_request", "--objects-per-request", &sweep.objects_per_request, kSweeps,
       "Listed objects that the planner takes to cost as much as a request"},
      {"sweep.early_pods", "--early-pods", &sweep.early_pods, kSweeps,
       "Delete unscheduled pods during the hold"},
      {"sweep.split_collections", "--split-collections", &sweep.split_collections, kSweeps,
       "Spread a collection over the room in the window"},
      {"sweep.watch_blockers", "--watch-blockers", &sweep.watch_blockers, kSweeps,
       "Wake a blocked namespace from a watch, or a shared poll"},
      {"sweep.linger", "--linger", &sweep.linger, kSweeps,
       "How long a due namespace may wait to share a sweep"},

      {"leader_election.enabled", "--leader-elect", &election.enabled, kForRun,
       "Delete only while it has the Lease"},
      {"leader_election.lease_namespace", "--leader-elect-resource-namespace",
       &election.lease_namespace, kForRun, "Namespace of the Lease"},
      {"leader_election.lease_name", "--leader-elect-resource-name", &election.lease_name, kForRun,
       "Name of the Lease"},
      {"leader_election.identity", "--leader-elect-identity", &election.identity, kForRun,
       "This replica's name; by default the host name and a random suffix"},
      {"leader_election.lease_duration", "--leader-elect-lease-duration", &election.lease_duration,
       kForRun, "How long others wait for a silent leader"},
      {"leader_election.renew_deadline", "--leader-elect-renew-deadline", &election.renew_deadline,
       kForRun, "How long a leader works on without a renewal"},
      {"leader_election.retry_period", "--leader-elect-retry-period", &election.retry_period,
       kForRun, "Time between attempts to take or renew the Lease"},

      {"metrics.bind_address", "--metrics-bind-address", &settings.metrics_bind_address, kForRun,
       "Serve /metrics, /healthz and /readyz on IP:PORT or :PORT"},

      {"log.format", "--log-format", &settings.log_format, kForRun, "Format of the log"},
      {"log.level", "--log-level", &settings.log_level, kForAll, "Least severe level logged"},
  };
}

absl::Status Assign(const SettingTarget& target, std::string_view text) {
  return std::visit([&](auto* value) { return ParseInto(std::string(text), value); }, target);
}

std::string FormatSetting(const SettingTarget& target) {
  return std::visit(
      []<typename T>(const T* value) -> std::string {
        if constexpr (std::is_same_v<T, Duration>) {
          return text::FormatDuration(*value);
        } else if constexpr (std::is_same_v<T, Strings>) {
          return fmt::format("{}", fmt::join(*value, ","));
        } else if constexpr (std::is_enum_v<T>) {
          return std::string(NameOf(*value));
        } else {
          return fmt::format("{}", *value);
        }
      },
      target);
}

std::string TypeName(const SettingTarget& target) {
  return std::visit(
      []<typename T>(const T* value) -> std::string {
        if constexpr (std::is_enum_v<T>) return fmt::format("{}", fmt::join(Choices(*value), "|"));
        if (std::is_same_v<T, Duration>) return "DURATION";
        if (std::is_same_v<T, Strings>) return "LIST";
        if (std::is_same_v<T, bool>) return "BOOL";
        return std::is_arithmetic_v<T> ? "NUMBER" : "TEXT";
      },
      target);
}

}  // namespace nsctl
