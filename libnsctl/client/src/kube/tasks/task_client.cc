#include "kube/tasks/task_client.h"

#include <algorithm>
#include <map>

namespace nsctl::kube {
namespace {

absl::StatusOr<Json> ObjectOf(const Call& call, const Reply& reply) {
  if (SaysObjectIsGone(reply)) return reply.status;
  if (absl::IsNotFound(reply.status) && !SaysNotFound(reply.status)) {
    return absl::UnknownError(text::MessageOf(reply.status) +
                              " (not an answer from the apiserver)");
  }
  if (!reply.status.ok()) return AsNoProofOfAbsence(reply.status);
  Json document = ParseJson(reply.body);
  if (!document.is_object() || (call.verb == "get" && TextAt(document, "/metadata/name").empty())) {
    return absl::DataLossError("the reply is not a Kubernetes object");
  }
  return {std::move(document)};
}

}  // namespace

TaskClient::TaskClient(ApiClient& api, std::vector<std::string> stateless_groups, Lane lane,
                       Duration head_start)
    : api_(api),
      stateless_groups_(std::move(stateless_groups)),
      lane_(lane),
      head_start_(head_start) {}

bool TaskClient::IsStateless(const std::string& group) const {
  return std::ranges::count(stateless_groups_, group) > 0;
}

Task<void> TaskClient::RunAll(std::size_t count, Starter start, int most) {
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

Task<std::vector<absl::StatusOr<Json>>> TaskClient::SendAll(const std::vector<Call>& calls) {
  std::vector<absl::StatusOr<Json>> results(calls.size());
  const Starter send = [&](std::size_t index, const std::function<void()>& finished) {
    Call call = calls[index];
    call.priority = priority();
    return api_.Send(std::move(call), [&calls, &results, index, finished](const Reply& reply) {
      results[index] = ObjectOf(calls[index], reply);
      finished();
    });
  };
  co_await RunAll(calls.size(), send);
  co_return std::move(results);
}

Task<Reply> TaskClient::SendForReply(Call call) {
  call.priority = priority();
  return Await<Reply>([this, call = std::move(call)](auto done) { return api_.Send(call, done); });
}

Task<absl::StatusOr<Json>> TaskClient::Send(const Call& call) {
  const Reply reply = co_await SendForReply(call);
  co_return ObjectOf(call, reply);
}

Task<absl::StatusOr<Json>> TaskClient::Get(std::string path, const char* accept) {
  const Call call{.request = {.target = std::move(path), .accept = accept}};
  co_return co_await Send(call);
}

Task<absl::Status> TaskClient::List(ListQuery query, ItemSink on_item) {
  query.priority = priority();
  const auto list = [&](auto done) { return ListAll(api_, query, on_item, done); };
  const auto page = co_await Await<absl::StatusOr<PageInfo>>(list);
  co_return AsNoProofOfAbsence(page.status());
}

Task<absl::StatusOr<WallTime>> TaskClient::AskServerTime() {
  // Every user who can log in may read this path.
  const Call call{.request = {.target = "/api"}};
  Reply reply = co_await SendForReply(call);
  if (reply.status.ok() && reply.head.date) co_return *reply.head.date;
  reply.status.Update(absl::FailedPreconditionError("its reply has no Date header"));
  co_return text::Cannot("read the server's clock", AsNoProofOfAbsence(reply.status));
}

Task<absl::StatusOr<Discovered>> TaskClient::DiscoverAll() {
  Discoverer discoverer(api_);
  const auto fetch = [&](auto done) { return discoverer.Fetch(done); };
  co_return co_await Await<absl::StatusOr<Discovered>>(fetch);
}

Task<absl::StatusOr<Discovered>> TaskClient::Discover() {
  absl::StatusOr<Discovered> result = co_await DiscoverAll();
  if (!result.ok()) co_return AsNoProofOfAbsence(result.status());
  std::erase_if(result->failed, [this](const auto& failed) { return IsStateless(failed.group); });
  std::erase_if(result->types, [](const auto& entry) { return !entry.second->can_list; });
  if (result->types.contains("events")) result->types.erase("events.events.k8s.io");
  for (const std::string& version : result->unparsable) {
    result->failed.push_back({.group_version = version, .cause = "not a valid API version"});
  }
  co_return std::move(result);
}

Call DeleteByUid(std::string path, const std::string& uid, DeleteTerms terms) {
  terms.uid = uid.empty() ? "unknown" : uid;
  // In the query too, so that it stays a dry run behind a gateway that drops the body.
  if (terms.dry_run) AddQuery(path, "dryRun", "All");
  return DeleteCall(std::move(path), terms);
}

}  // namespace nsctl::kube
