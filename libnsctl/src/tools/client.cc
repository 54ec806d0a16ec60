#include "tools/client.h"

#include <algorithm>
#include <map>

namespace nsctl::tools {
namespace {

absl::Status AsNoProofOfAbsence(const absl::Status& status) {
  if (!absl::IsNotFound(status)) return status;
  return text::Restate(status, absl::StatusCode::kUnknown, MessageOf(status));
}

absl::StatusOr<Json> ObjectOf(const kube::Call& call, const kube::Reply& reply) {
  if (kube::SaysObjectIsGone(reply)) return reply.status;
  if (absl::IsNotFound(reply.status) && !kube::SaysNotFound(reply.status)) {
    return absl::UnknownError(MessageOf(reply.status) + " (not an answer from the apiserver)");
  }
  if (!reply.status.ok()) return AsNoProofOfAbsence(reply.status);
  Json document = ParseJson(reply.body);
  if (!document.is_object() || (call.verb == "get" && TextAt(document, "/metadata/name").empty())) {
    return absl::DataLossError("the reply is not a Kubernetes object");
  }
  return {std::move(document)};
}

}  // namespace

Client::Client(kube::ApiClient& api, std::vector<std::string> stateless_groups, kube::Lane lane)
    : api_(api), stateless_groups_(std::move(stateless_groups)), lane_(lane) {}

bool Client::IsStateless(const std::string& group) const {
  return std::ranges::count(stateless_groups_, group) > 0;
}

Task<void> Client::RunAll(std::size_t count, Starter start, int most) {
  Bell progress(clock());
  std::map<std::size_t, Handle> running;
  std::vector<std::size_t> finished;
  for (std::size_t next = 0; next < count || !running.empty();) {
    for (; next < count && std::ssize(running) < std::min(width(), most); ++next) {
      running[next] = start(next, [&progress, &finished, next] {
        finished.push_back(next);
        progress.Ring();
      });
    }
    co_await progress.Wait();
    for (const std::size_t index : finished) running.erase(index);
    finished.clear();
  }
}

Task<std::vector<absl::StatusOr<Json>>> Client::SendAll(const std::vector<kube::Call>& calls) {
  std::vector<absl::StatusOr<Json>> results(calls.size());
  const Starter send = [&](std::size_t index, const std::function<void()>& finished) {
    kube::Call call = calls[index];
    call.priority = priority();
    return api_.Send(std::move(call),
                     [&calls, &results, index, finished](const kube::Reply& reply) {
                       results[index] = ObjectOf(calls[index], reply);
                       finished();
                     });
  };
  co_await RunAll(calls.size(), send);
  co_return std::move(results);
}

Task<kube::Reply> Client::SendForReply(kube::Call call) {
  call.priority = priority();
  return Await<kube::Reply>(
      [this, call = std::move(call)](auto done) { return api_.Send(call, done); });
}

Task<absl::StatusOr<Json>> Client::Send(const kube::Call& call) {
  const kube::Reply reply = co_await SendForReply(call);
  co_return ObjectOf(call, reply);
}

Task<absl::StatusOr<Json>> Client::Get(std::string path, const char* accept) {
  const kube::Call call{.request = {.target = std::move(path), .accept = accept}};
  co_return co_await Send(call);
}

Task<absl::Status> Client::List(kube::ListQuery query, kube::ItemSink on_item) {
  query.priority = priority();
  const auto list = [&](auto done) { return kube::ListAll(api_, query, on_item, done); };
  const auto page = co_await Await<absl::StatusOr<kube::PageInfo>>(list);
  co_return AsNoProofOfAbsence(page.status());
}

Task<absl::StatusOr<WallTime>> Client::AskServerTime() {
  // Every user who can log in may read this path.
  const kube::Call call{.request = {.target = "/api"}};
  kube::Reply reply = co_await SendForReply(call);
  if (reply.status.ok() && reply.head.date) co_return *reply.head.date;
  reply.status.Update(absl::FailedPreconditionError("its reply has no Date header"));
  co_return Cannot("read the server's clock", AsNoProofOfAbsence(reply.status));
}

Task<absl::StatusOr<kube::Discovered>> Client::DiscoverAll() {
  kube::Discoverer discoverer(api_);
  const auto fetch = [&](auto done) { return discoverer.Fetch(done); };
  co_return co_await Await<absl::StatusOr<kube::Discovered>>(fetch);
}

Task<absl::StatusOr<kube::Discovered>> Client::Discover() {
  absl::StatusOr<kube::Discovered> result = co_await DiscoverAll();
  if (!result.ok()) co_return AsNoProofOfAbsence(result.status());
  std::erase_if(result->failed, [this](const auto& failed) { return IsStateless(failed.group); });
  std::erase_if(result->types, [](const auto& entry) { return !entry.second->can_list; });
  if (result->types.contains("events")) result->types.erase("events.events.k8s.io");
  for (const std::string& version : result->unparsable) {
    result->failed.push_back({.group_version = version, .cause = "not a valid API version"});
  }
  co_return std::move(result);
}

kube::Call DeleteByUid(std::string path, const std::string& uid, kube::DeleteTerms terms) {
  terms.uid = uid.empty() ? "unknown" : uid;
  // Also a dry run behind a gateway that drops the body.
  if (terms.dry_run) kube::AddQuery(path, "dryRun", "All");
  return kube::DeleteCall(std::move(path), terms);
}

Change ChangeFromError(const ObjectRef& object, const absl::Status& status) {
  if (absl::IsNotFound(status)) return {object, Change::Result::kSkipped, "it is already gone"};
  return {object, Change::Result::kFailed, MessageOf(status)};
}

}  // namespace nsctl::tools
