// Every struct and enum of release 0.1.0. Never edit this to make it pass; see CMakeLists.txt.
#include <gtest/gtest.h>

#include <boost/preprocessor.hpp>
#include <cstddef>
#include <type_traits>

#include "nsctl/check.h"
#include "nsctl/cluster.h"
#include "nsctl/config.h"
#include "nsctl/connection.h"
#include "nsctl/delete.h"
#include "nsctl/explain.h"
#include "nsctl/fake/api_server.h"
#include "nsctl/fake/config.h"
#include "nsctl/fake/http_server.h"
#include "nsctl/inspection.h"
#include "nsctl/observer.h"
#include "nsctl/orphans.h"
#include "nsctl/unstick.h"

// clang-format off
#define TYPE(field) BOOST_PP_TUPLE_ELEM(0, field)
#define NAME(field) BOOST_PP_TUPLE_ELEM(1, field)
#define DECLARED(r, data, field) TYPE(field) NAME(field){};
#define POSITIONAL(r, data, field) released.NAME(field),
#define DESIGNATED(r, data, field) .NAME(field) = released.NAME(field),
#define UNMOVED(r, object, field)                                            \
  static_assert(std::is_same_v<decltype((object).NAME(field)), TYPE(field)>); \
  EXPECT_EQ(OffsetIn(&(object), &(object).NAME(field)),                      \
            OffsetIn(&released, &released.NAME(field)))                      \
      << BOOST_PP_STRINGIZE(NAME(field));
#define FOR_FIELDS(macro, data, fields) \
  BOOST_PP_SEQ_FOR_EACH(macro, data, BOOST_PP_VARIADIC_SEQ_TO_SEQ(fields))

// The struct begins with these fields, and can be initialized by position and by name. Offsets
// catch a field that was put among others of its own type.
#define PIN_STRUCT(Struct, fields)                          \
  TEST(ReleasedStructs, Struct##KeepsItsFields) {           \
    const struct { FOR_FIELDS(DECLARED, , fields) } released{}; \
    const Struct by_position{FOR_FIELDS(POSITIONAL, , fields)}; \
    const Struct by_name{FOR_FIELDS(DESIGNATED, , fields)}; \
    FOR_FIELDS(UNMOVED, by_position, fields)                \
    FOR_FIELDS(UNMOVED, by_name, fields)                    \
  }

// The enumerators count up from zero.
#define NUMBERED(r, Enum, index, name) static_assert(static_cast<int>(Enum::name) == (index));
#define PIN_ENUM(Enum, ...) \
  BOOST_PP_SEQ_FOR_EACH_I(NUMBERED, Enum, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))

namespace nsctl {
namespace {

std::ptrdiff_t OffsetIn(const void* object, const void* field) {
  return static_cast<const char*>(field) - static_cast<const char*>(object);
}

static_assert(std::is_same_v<Duration, std::chrono::nanoseconds>);
static_assert(std::is_same_v<TimePoint, std::chrono::steady_clock::time_point>);
static_assert(std::is_same_v<WallTime, std::chrono::system_clock::time_point>);
static_assert(std::is_same_v<SuggestedCommand, std::vector<std::string>>);
static_assert(std::is_same_v<UnstickAudit, std::function<absl::Status(const UnstickRecord&)>>);

using TextByName = std::map<std::string, std::string>;
using CountsByNamespace = std::map<std::string, std::map<std::string, std::int64_t>>;

PIN_STRUCT(ExecPlugin, (std::string, command) (std::vector<std::string>, args) (TextByName, env)
    (std::string, api_version) (bool, interactive) (bool, provide_cluster_info)
    (std::string, cluster_config_json) (std::string, install_hint)
    (std::chrono::milliseconds, timeout))
PIN_STRUCT(ClusterConfig, (std::string, server) (std::string, certificate_authority_pem)
    (std::string, bearer_token) (std::string, client_certificate_pem) (std::string, client_key_pem)
    (int, max_connections) (std::filesystem::path, bearer_token_file)
    (std::optional<ExecPlugin>, exec) (std::string, tls_server_name)
    (bool, insecure_skip_tls_verify) (std::string, proxy_url))
PIN_STRUCT(KubeconfigOptions, (std::filesystem::path, path) (std::string, context)
    (std::filesystem::path, service_account_directory))
PIN_ENUM(Method, kGet, kPost, kPut, kPatch, kDelete)
PIN_STRUCT(Request, (Method, method) (std::string, target) (std::string, accept)
    (std::string, content_type) (std::string, if_none_match) (std::string, body) (Duration, timeout)
    (bool, is_watch) (TimePoint, send_by))
PIN_STRUCT(ResponseHead, (int, status) (std::string, content_type) (std::string, etag)
    (std::string, retry_after))
PIN_STRUCT(ResponseHandler, (std::function<void(const ResponseHead&)>, on_head)
    (std::function<void(std::string_view)>, on_data) (std::function<void(absl::Status)>, on_end))
PIN_STRUCT(Connection, (std::shared_ptr<Clock>, clock) (std::shared_ptr<Transport>, transport))
PIN_STRUCT(ClientConfig, (double, qps) (int, burst) (int, max_in_flight)
    (bool, adaptive_concurrency) (Duration, slow_request) (Duration, request_timeout)
    (Duration, watch_timeout) (int, page_size))
PIN_STRUCT(BackoffConfig, (Duration, base) (Duration, max))
PIN_STRUCT(DiscoveryConfig, (bool, cache) (Duration, max_age)
    (std::vector<std::string>, stateless_groups))
PIN_STRUCT(SweepConfig, (bool, census) (bool, planner) (int, objects_per_request) (bool, early_pods)
    (bool, split_collections) (bool, watch_blockers) (Duration, linger))
PIN_STRUCT(LeaderElectionConfig, (bool, enabled) (std::string, lease_namespace)
    (std::string, lease_name) (std::string, identity) (Duration, lease_duration)
    (Duration, renew_deadline) (Duration, retry_period))
PIN_STRUCT(ControllerConfig, (Duration, hold) (int, workers) (int, parallel_deletes)
    (std::vector<std::string>, order) (std::string, namespace_selector)
    (std::vector<std::string>, namespace_uids) (bool, test_cluster) (Duration, identity_window)
    (Duration, orphan_check_delay) (std::optional<std::uint64_t>, random_seed)
    (ClientConfig, client) (BackoffConfig, backoff) (DiscoveryConfig, discovery)
    (SweepConfig, sweep) (LeaderElectionConfig, leader_election))
PIN_ENUM(BlockReason, kContentRemains, kPodsTerminating, kFinalizers, kRequestFailed,
    kDiscoveryFailed)
PIN_ENUM(Outcome, kFinalized, kGone, kAbandoned)
PIN_STRUCT(NamespaceRef, (std::string, name) (std::string, uid))
PIN_STRUCT(PassStarted, (NamespaceRef, ns) (int, pass) (Duration, queue_wait))
PIN_STRUCT(Blocked, (NamespaceRef, ns) (BlockReason, reason) (std::string, message) (bool, changed)
    (std::int64_t, objects_remaining) (Duration, pass_duration) (Duration, retry_in))
PIN_STRUCT(Finished, (NamespaceRef, ns) (Outcome, outcome) (Duration, lag) (Duration, duration)
    (Duration, pass_duration))
PIN_STRUCT(OrphansFound, (NamespaceRef, ns) (std::string, type) (std::int64_t, count)
    (std::vector<std::string>, sample_names))
PIN_STRUCT(RequestFinished, (std::string, verb) (int, code) (Duration, limiter_wait)
    (Duration, latency) (int, concurrency_limit))
PIN_STRUCT(MissingPermission, (std::string, verb) (std::string, resource) (std::string, ns)
    (bool, required))
PIN_STRUCT(DeadApi, (std::string, group_version) (std::string, cause) (bool, blocking))
PIN_STRUCT(CheckReport, (std::string, server_version) (int, types)
    (std::vector<MissingPermission>, missing_permissions) (std::vector<DeadApi>, dead_apis))
PIN_STRUCT(InspectOptions, (ClientConfig, client) (std::vector<std::string>, stateless_groups))
PIN_STRUCT(ObjectRef, (std::string, type) (std::string, ns) (std::string, name) (std::string, uid))
PIN_STRUCT(Unreadable, (std::string, type) (std::string, cause))
PIN_ENUM(Change::Result, kDone, kPending, kSkipped, kFailed)
PIN_STRUCT(Change, (ObjectRef, object) (Change::Result, result) (std::string, detail))
PIN_STRUCT(DeleteProgress, (std::size_t, total) (std::size_t, gone) (std::size_t, blocked))
PIN_STRUCT(DeleteOptions, (ControllerConfig, controller)
    (std::vector<std::string>, protected_namespaces) (Duration, timeout)
    (std::function<void(const DeleteProgress&)>, on_progress)
    (std::function<void(const std::string&)>, on_warning))
PIN_STRUCT(NamespaceQuery, (std::vector<std::string>, names) (std::string, label_selector))
PIN_STRUCT(DeletionPlan, (std::vector<NamespaceRef>, namespaces) (std::vector<std::string>, absent))
PIN_STRUCT(DeletionPreview, (CountsByNamespace, objects) (std::vector<Unreadable>, unreadable))
PIN_ENUM(BlockerKind, kDeadApi, kConversionWebhook, kAdmissionWebhook, kUnreadableType,
    kTerminatingPod, kObjectFinalizer, kContent, kSpecFinalizer, kMetadataFinalizer)
PIN_STRUCT(Blocker, (BlockerKind, kind) (std::string, type) (std::string, name)
    (std::int64_t, count) (std::string, finalizer) (std::string, manager) (std::string, node)
    (std::string, webhook) (std::string, service) (std::optional<WallTime>, since)
    (bool, depends_on_itself) (std::string, message) (std::string, advice)
    (SuggestedCommand, next_step))
PIN_ENUM(Explanation::State, kAbsent, kActive, kTerminating)
PIN_STRUCT(Explanation, (std::string, name) (Explanation::State, state)
    (std::optional<WallTime>, deleted_at) (std::vector<Blocker>, blockers))
PIN_STRUCT(Orphan, (ObjectRef, object) (std::vector<std::string>, finalizers))
PIN_STRUCT(OrphanReport, (std::vector<Orphan>, orphans) (std::vector<Unreadable>, unreadable))
PIN_STRUCT(UnstickPlan, (NamespaceRef, ns) (std::string, finalizer)
    (std::vector<ObjectRef>, objects) (std::vector<Unreadable>, unreadable))
PIN_STRUCT(UnstickRecord, (ObjectRef, object) (std::string, resource_version)
    (std::vector<std::string>, finalizers_before))

}  // namespace

namespace fake {
namespace {

using DurationByVerb = std::map<Verb, Duration>;
using DurationByName = std::map<std::string, Duration>;

PIN_ENUM(Verb, kGet, kList, kWatch, kCreate, kUpdate, kPatch, kDelete, kDeleteCollection)
PIN_STRUCT(CostConfig, (Duration, round_trip) (DurationByVerb, per_verb) (Duration, per_item_listed)
    (Duration, per_item_deleted) (DurationByName, per_resource) (Duration, cache_catch_up_interval)
    (int, cores) (int, seats) (int, queue_length) (Duration, max_queue_wait))
PIN_STRUCT(Refusal, (std::optional<Verb>, verb) (std::string, resource) (std::string, ns)
    (int, code) (std::optional<int>, times))
PIN_STRUCT(DenyingWebhook, (std::string, resource) (std::string, ns) (std::string, name)
    (std::string, message))
PIN_STRUCT(FaultConfig, (double, server_error) (double, throttle) (double, timeout) (double, reset)
    (double, cut_body) (double, watch_break) (double, watch_silence) (Duration, jitter)
    (Duration, admission_lag) (Duration, cache_lag) (Duration, discovery_lag) (Duration, clock_skew)
    (std::vector<Refusal>, refusals) (std::vector<DenyingWebhook>, webhooks))
PIN_STRUCT(ServerConfig, (std::uint64_t, seed) (std::vector<std::string>, builtin_resources)
    (bool, aggregated_discovery) (bool, kubelet) (Duration, pod_shutdown)
    (bool, claim_protection_controller) (Duration, history) (Duration, request_timeout)
    (CostConfig, cost) (FaultConfig, faults))
PIN_STRUCT(ClientOptions, (std::string, name) (std::optional<Duration>, audit_with_hold))
PIN_STRUCT(Violation, (int, rule) (std::string, message))
PIN_STRUCT(CustomType, (std::string, group) (std::string, plural) (std::string, kind)
    (std::string, version) (bool, delete_collection))
PIN_STRUCT(Reply, (int, status) (std::string, body))
PIN_STRUCT(RequestFilter, (std::string, client) (std::optional<Verb>, verb) (std::string, resource))
PIN_STRUCT(RequestSeen, (std::string_view, client) (Verb, verb) (std::string_view, resource)
    (std::string_view, ns) (std::string_view, target))
PIN_ENUM(ObjectChanged::Kind, kAdded, kModified, kRemoved)
PIN_STRUCT(ObjectChanged, (ObjectChanged::Kind, kind) (std::string_view, resource)
    (std::string_view, ns) (std::string_view, name) (bool, terminating))
PIN_STRUCT(ListenConfig, (std::uint16_t, port) (bool, tls))

}  // namespace
}  // namespace fake
}  // namespace nsctl
// clang-format on
