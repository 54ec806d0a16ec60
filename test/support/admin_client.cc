#include "support/admin_client.h"

#include <algorithm>
#include <array>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <iterator>
#include <set>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_replace.h"
#include "fmt/format.h"

namespace nsctl::test {
namespace {

constexpr int kForbidden = 403;
constexpr int kTooManyRequests = 429;

// Admission reads namespaces from a cache, which may still hold a reused name's first life.
bool RefusedForNow(const Reply& reply) {
  return reply.status == kTooManyRequests ||
         (reply.status == kForbidden &&
          reply.body.find("NamespaceTerminating") != std::string::npos);
}

[[noreturn]] void ThrowRefusal(const Request& request, const Reply& reply) {
  constexpr std::array kMethods = {"GET", "POST", "PUT", "PATCH", "DELETE"};
  throw std::runtime_error(
      fmt::format("{} {}: {}", kMethods.at(static_cast<int>(request.method)), request.target,
                  reply.status == 0 ? reply.error.ToString()
                                    : fmt::format("{} {:.1000}", reply.status, reply.body)));
}

}  // namespace

AdminClient::AdminClient(const ClusterConfig& cluster) {
  auto loop = EventLoop::Open(cluster);
  if (!loop.ok()) throw std::runtime_error(loop.status().ToString());
  loop_ = *std::move(loop);
}

std::vector<Reply> AdminClient::SendAll(std::vector<Request> requests, int parallel) {
  std::vector<Reply> replies(requests.size());
  std::vector<Handle> handles;
  handles.reserve(requests.size());
  int in_flight = 0;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    loop_->RunUntil([&] { return in_flight < parallel; });
    ++in_flight;
    handles.push_back(
        SendAsync(*loop_->connection().transport, std::move(requests[i]), [&, i](Reply reply) {
          replies[i] = std::move(reply);
          --in_flight;
        }));
  }
  loop_->RunUntil([&] { return in_flight == 0; });
  return replies;
}

Reply AdminClient::Send(Request request) {
  return std::move(SendAll({std::move(request)}).front());
}

Reply AdminClient::Send(Method method, std::string target, const boost::json::value& body) {
  return Send(JsonRequest(method, std::move(target), body));
}

std::vector<Reply> AdminClient::MustSendAll(std::vector<Request> requests, int parallel) {
  std::vector<Reply> replies = SendAll(requests, parallel);
  for (std::size_t i = 0; i < replies.size(); ++i) {
    Reply& reply = replies[i];
    const auto admitted = [&] {
      if (RefusedForNow(reply)) reply = Send(requests[i]);
      return !RefusedForNow(reply);
    };
    if (!WaitFor(admitted) || !reply.ok()) ThrowRefusal(requests[i], reply);
  }
  return replies;
}

boost::json::value AdminClient::MustSend(Request request) {
  return MustSendAll({std::move(request)}).front().Json();
}

boost::json::value AdminClient::Get(const std::string& path) {
  return MustSend(JsonRequest(Method::kGet, path));
}

boost::json::value AdminClient::Create(const Object& object) {
  return MustSend(JsonRequest(Method::kPost, object.collection, object.body));
}

boost::json::value AdminClient::Put(const std::string& path, const boost::json::value& body) {
  return MustSend(JsonRequest(Method::kPut, path, body));
}

boost::json::value AdminClient::Patch(const std::string& path,
                                      const boost::json::value& merge_patch) {
  return MustSend(JsonRequest(Method::kPatch, path, merge_patch));
}

boost::json::value AdminClient::Delete(const std::string& path, const boost::json::value& options) {
  return MustSend(JsonRequest(Method::kDelete, path, options));
}

void AdminClient::CreateAll(const std::vector<Object>& objects) {
  std::vector<Request> requests;
  requests.reserve(objects.size());
  for (const Object& object : objects) {
    requests.push_back(JsonRequest(Method::kPost, object.collection, object.body));
    // Nobody reads these replies, and metadata is cheaper to send.
    requests.back().accept =
        "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
  }
  MustSendAll(std::move(requests));
}

boost::json::array AdminClient::ListMetadata(const std::string& collection) {
  boost::json::array items;
  std::string token;
  do {
    Request request = JsonRequest(Method::kGet, collection + "?limit=5000");
    request.accept = kMetadataListAccept;
    if (!token.empty()) {
      request.target += "&continue=" + absl::StrReplaceAll(token, {{"+", "%2B"}, {"=", "%3D"}});
    }
    boost::json::value page = MustSend(std::move(request));
    token = StringAt(page, "/metadata/continue");
    if (boost::json::array* page_items = page.as_object()["items"].if_array()) {
      for (boost::json::value& item : *page_items) items.push_back(std::move(item));
    }
  } while (!token.empty());
  return items;
}

bool AdminClient::Exists(const std::string& path) {
  const Request request = JsonRequest(Method::kGet, path);
  const Reply reply = Send(request);
  if (!reply.ok() && reply.status != 404) ThrowRefusal(request, reply);
  return reply.ok();
}

void AdminClient::RemoveFinalizers(const std::string& path) {
  Patch(path, boost::json::parse(R"({"metadata": {"finalizers": null}})"));
}

void AdminClient::InstallCrds(const std::vector<Object>& crds) {
  CreateAll(crds);
  for (const Object& crd : crds) {
    const boost::json::value& spec = crd.body.at("spec");
    const std::string version =
        fmt::format("/apis/{}/{}", StringAt(spec, "/group"), StringAt(spec, "/versions/0/name"));
    const std::string plural = StringAt(spec, "/names/plural");
    const auto served = [&] {
      return Send(Method::kGet, version).body.find('"' + plural + '"') != std::string::npos &&
             Send(Method::kGet, version + "/" + plural + "?limit=1").ok();
    };
    if (!WaitFor(served)) throw std::runtime_error(crd.name() + " was never served");
  }
  if (crds.empty()) return;
  const std::string last_group = '"' + StringAt(crds.back().body, "/spec/group") + '"';
  if (!WaitFor(
          [&] { return Send(Method::kGet, "/apis").body.find(last_group) != std::string::npos; })) {
    throw std::runtime_error(last_group + " was never listed in /apis");
  }
}

void AdminClient::CreateE2eNamespaces(const std::vector<std::string>& names) {
  std::vector<Object> namespaces;
  std::vector<Object> content;
  for (const std::string& name : names) {
    namespaces.push_back(Namespace(name));
    std::ranges::move(E2eContent(name), std::back_inserter(content));
  }
  CreateAll(namespaces);
  CreateAll(content);
}

void AdminClient::DeleteNamespaces(const std::vector<std::string>& names) {
  std::vector<Request> requests;
  requests.reserve(names.size());
  for (const std::string& name : names) {
    requests.push_back(JsonRequest(Method::kDelete, Namespace(name).path()));
  }
  MustSendAll(std::move(requests));
}

std::vector<std::string> AdminClient::RemainingNamespaces(const std::vector<std::string>& names) {
  const std::set<std::string> wanted(names.begin(), names.end());
  std::vector<std::string> remaining;
  for (const boost::json::value& item : ListMetadata("/api/v1/namespaces")) {
    std::string name = StringAt(item, "/metadata/name");
    if (wanted.contains(name)) remaining.push_back(std::move(name));
  }
  return remaining;
}

bool AdminClient::WaitUntilGone(const std::vector<std::string>& namespaces, Duration timeout) {
  return WaitFor([&] { return RemainingNamespaces(namespaces).empty(); }, timeout);
}

boost::json::value AdminClient::Condition(const std::string& ns, std::string_view type) {
  const boost::json::value object = Get(Namespace(ns).path());
  boost::system::error_code error;
  if (const boost::json::value* conditions = object.find_pointer("/status/conditions", error)) {
    for (const boost::json::value& condition : conditions->as_array()) {
      if (StringAt(condition, "/type") == type) return condition;
    }
  }
  return nullptr;
}

}  // namespace nsctl::test
