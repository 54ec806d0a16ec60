#include "tools/blocking_client.h"

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <map>

namespace nsctl::tools {
namespace {

absl::Status AsNoProofOfAbsence(const absl::Status& status) {
  return absl::IsNotFound(status) ? absl::UnknownError(status.message()) : status;
}

absl::StatusOr<Json> ObjectOf(const kube::Call& call, const kube::Reply& reply) {
  if (absl::IsNotFound(reply.status) && !kube::SaysObjectIsGone(reply)) {
    return absl::UnknownError(MessageOf(reply.status) + " (not an answer from the apiserver)");
  }
  if (!reply.status.ok()) return reply.status;
  Json document = ParseJson(reply.body);
  if (!document.is_object() || (call.verb == "get" && TextAt(document, "/metadata/name").empty())) {
    return absl::DataLossError("the reply is not a Kubernetes object");
  }
  return {std::move(document)};
}

}  // namespace

absl::StatusOr<std::unique_ptr<BlockingClient>> BlockingClient::Open(const ClusterConfig& cluster,
                                                                     const InspectOptions& options,
                                                                     RequestTrace trace) {
  if (absl::Status valid = Validate({.client = options.client}); !valid.ok()) return valid;
  auto loop = http::EventLoop::Open(cluster);
  if (!loop.ok()) return loop.status();
  return std::make_unique<BlockingClient>(*std::move(loop), options, std::move(trace));
}

BlockingClient::BlockingClient(std::unique_ptr<http::EventLoop> loop, InspectOptions options,
                               RequestTrace trace)
    : loop_(std::move(loop)),
      options_(std::move(options)),
      transport_(std::make_shared<MeteredTransport>(loop_->connection(), options_.client,
                                                    std::move(trace))),
      api_(connection(), options_.client) {}

Handle BlockingClient::GiveUpWhen(std::function<bool()> condition) {
  const auto entry = reasons_to_give_up_.insert(reasons_to_give_up_.end(), std::move(condition));
  return Handle([this, entry] { reasons_to_give_up_.erase(entry); });
}

Handle BlockingClient::GiveUpAfter(Duration timeout) {
  auto passed = std::make_shared<bool>(false);
  auto timer = std::make_shared<Handle>(clock().Schedule(timeout, [passed] { *passed = true; }));
  return GiveUpWhen([passed, timer] { return *passed; });
}

bool BlockingClient::GaveUp() const {
  return std::ranges::any_of(reasons_to_give_up_, [](const auto& holds) { return holds(); });
}

void BlockingClient::Pause(Duration delay, const std::function<bool()>& enough) {
  const Handle limit = GiveUpAfter(delay);
  loop_->RunUntil([&] { return GaveUp() || (enough && enough()); });
}

void BlockingClient::RunAll(std::size_t count, const Starter& start) {
  const auto window = static_cast<std::size_t>(options_.client.max_in_flight);
  std::map<std::size_t, Handle> running;
  std::vector<std::size_t> finished;
  for (std::size_t next = 0; !GaveUp() && (next < count || !running.empty());) {
    for (; next < count && running.size() < window; ++next) {
      running[next] = start(next, [&finished, next] { finished.push_back(next); });
    }
    loop_->RunUntil([&] { return GaveUp() || !finished.empty(); });
    for (const std::size_t index : std::exchange(finished, {})) running.erase(index);
  }
}

std::vector<absl::StatusOr<Json>> BlockingClient::SendAll(const std::vector<kube::Call>& calls) {
  std::vector<absl::StatusOr<Json>> results(calls.size(), NoReplyInTime());
  RunAll(calls.size(), [&](std::size_t index, const std::function<void()>& finished) {
    return api_.Send(calls[index], [&calls, &results, index, finished](const kube::Reply& reply) {
      results[index] = ObjectOf(calls[index], reply);
      finished();
    });
  });
  return results;
}

absl::StatusOr<Json> BlockingClient::Send(const kube::Call& call) {
  return std::move(SendAll({call})[0]);
}

absl::StatusOr<Json> BlockingClient::Get(std::string path) {
  return Send({.request = {.target = std::move(path)}});
}

absl::Status BlockingClient::List(const kube::ListQuery& query, const kube::ItemSink& on_item) {
  absl::Status result = NoReplyInTime();
  RunAll(1, [&](std::size_t, const std::function<void()>& finished) {
    return kube::ListAll(api_, query, on_item,
                         [&result, finished](const absl::StatusOr<kube::PageInfo>& page) {
                           result = AsNoProofOfAbsence(page.status());
                           finished();
                         });
  });
  return result;
}

absl::StatusOr<kube::Discovered> BlockingClient::Discover() {
  kube::Discoverer discoverer(api_);
  absl::StatusOr<kube::Discovered> result = NoReplyInTime();
  RunAll(1, [&](std::size_t, const std::function<void()>& finished) {
    return discoverer.Fetch([&result, finished](absl::StatusOr<kube::Discovered> discovered) {
      result = std::move(discovered);
      finished();
    });
  });
  if (!result.ok()) return AsNoProofOfAbsence(result.status());
  std::erase_if(result->failed, [this](const auto& failed) { return IsStateless(failed.group); });
  std::erase_if(result->types, [](const auto& entry) { return !entry.second->can_list; });
  if (result->types.contains("events")) result->types.erase("events.events.k8s.io");
  for (const std::string& version : result->unparsable) {
    result->failed.push_back({.group_version = version, .cause = "not a valid API version"});
  }
  return result;
}

bool BlockingClient::IsStateless(const std::string& group) const {
  return std::ranges::count(options_.stateless_groups, group) > 0;
}

absl::Status NoReplyInTime() { return absl::DeadlineExceededError("no reply came in time"); }

kube::Call DeleteByUid(std::string path, const std::string& uid, boost::json::object options) {
  options["apiVersion"] = "v1";
  options["kind"] = "DeleteOptions";
  options["propagationPolicy"] = "Background";
  options["preconditions"] = boost::json::object{{"uid", uid}};
  return {.request = {.method = Method::kDelete,
                      .target = std::move(path),
                      .body = boost::json::serialize(options)},
          .verb = "delete"};
}

Change ChangeFromError(const ObjectRef& object, const absl::Status& status) {
  if (absl::IsNotFound(status)) return {object, Change::Result::kSkipped, "it is already gone"};
  return {object, Change::Result::kFailed, MessageOf(status)};
}

}  // namespace nsctl::tools
