#include "tools/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <map>

#include "absl/strings/ascii.h"
#include "base/escape.h"

namespace nsctl::tools {
namespace {

absl::Status SessionExpired() { return absl::DeadlineExceededError("the timeout has passed"); }

absl::StatusOr<Json> ObjectOf(const kube::Reply& reply) {
  if (!reply.status.ok()) return reply.status;
  Json document = ParseJson(reply.body);
  if (!document.is_object()) return absl::DataLossError("the reply is not a JSON object");
  return {std::move(document)};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Session>> Session::Open(const ClusterConfig& cluster,
                                                       const InspectOptions& options) {
  if (absl::Status valid = Validate({.client = options.client}); !valid.ok()) return valid;
  auto loop = http::EventLoop::Open(cluster);
  if (!loop.ok()) return loop.status();
  return std::make_unique<Session>(*std::move(loop), options);
}

Session::Session(std::unique_ptr<http::EventLoop> loop, InspectOptions options)
    : loop_(std::move(loop)),
      options_(std::move(options)),
      client_(loop_->connection(), options_.client) {}

void Session::ExpireAfter(Duration timeout) {
  expiry_ = client_.clock().Schedule(timeout, [this] { expired_ = true; });
}

void Session::RunAll(std::size_t count, const Starter& start) {
  const auto window = static_cast<std::size_t>(options_.client.max_in_flight);
  std::map<std::size_t, Handle> running;
  std::vector<std::size_t> finished;
  for (std::size_t next = 0; !expired_ && (next < count || !running.empty());) {
    for (; next < count && running.size() < window; ++next) {
      running[next] = start(next, [&finished, next] { finished.push_back(next); });
    }
    loop_->RunUntil([&] { return expired_ || !finished.empty(); });
    for (const std::size_t index : std::exchange(finished, {})) running.erase(index);
  }
}

std::vector<absl::StatusOr<Json>> Session::SendAll(const std::vector<kube::Call>& calls) {
  std::vector<absl::StatusOr<Json>> results(calls.size(), SessionExpired());
  RunAll(calls.size(), [&](std::size_t index, const std::function<void()>& finished) {
    return client_.Send(calls[index], [&results, index, finished](const kube::Reply& reply) {
      results[index] = ObjectOf(reply);
      finished();
    });
  });
  return results;
}

absl::StatusOr<Json> Session::Send(const kube::Call& call) { return std::move(SendAll({call})[0]); }

absl::StatusOr<Json> Session::Get(std::string path) {
  return Send({.request = {.target = std::move(path)}});
}

absl::Status Session::List(const kube::ListQuery& query, const kube::ItemSink& on_item) {
  absl::Status result = SessionExpired();
  RunAll(1, [&](std::size_t, const std::function<void()>& finished) {
    return kube::ListAll(client_, query, on_item,
                         [&result, finished](const absl::StatusOr<kube::PageInfo>& page) {
                           result = page.status();
                           finished();
                         });
  });
  return result;
}

absl::StatusOr<kube::Discovered> Session::Discover() {
  kube::Discoverer discoverer(client_);
  absl::StatusOr<kube::Discovered> result = SessionExpired();
  RunAll(1, [&](std::size_t, const std::function<void()>& finished) {
    return discoverer.Fetch([&result, finished](absl::StatusOr<kube::Discovered> discovered) {
      result = std::move(discovered);
      finished();
    });
  });
  if (!result.ok()) return result;
  std::erase_if(result->failed, [this](const auto& failed) { return IsStateless(failed.group); });
  std::erase_if(result->types, [](const auto& entry) { return !entry.second->can_list; });
  if (result->types.contains("events")) result->types.erase("events.events.k8s.io");
  for (const std::string& version : result->unparsable) {
    result->failed.push_back({.group_version = version, .cause = "not a valid API version"});
  }
  return result;
}

bool Session::IsStateless(const std::string& group) const {
  return std::ranges::count(options_.stateless_groups, group) > 0;
}

kube::Call DeleteByUid(std::string path, const std::string& uid) {
  const boost::json::object options{{"apiVersion", "v1"},
                                    {"kind", "DeleteOptions"},
                                    {"propagationPolicy", "Background"},
                                    {"preconditions", boost::json::object{{"uid", uid}}}};
  return {.request = {.method = Method::kDelete,
                      .target = std::move(path),
                      .body = boost::json::serialize(options)},
          .verb = "delete"};
}

absl::Status ValidateNamespaceName(const std::string& name) {
  const auto allowed = [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-';
  };
  if (!name.empty() && name.size() <= 63 && name.front() != '-' && name.back() != '-' &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(fmt::format("\"{}\" is not a valid namespace name",
                                                text::Printable(text::Abbreviate(name, 80))));
}

Change ChangeFromError(const ObjectRef& object, const absl::Status& status) {
  if (absl::IsNotFound(status)) return {object, Change::Result::kSkipped, "it is already gone"};
  return {object, Change::Result::kFailed, std::string(status.message())};
}

}  // namespace nsctl::tools
