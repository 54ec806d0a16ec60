#include "nsctl/fake/api_server.h"

#include <stdexcept>
#include <tuple>

#include "api/handlers.h"
#include "cluster/e2e_content.h"
#include "nsctl/text.h"
#include "timing/request_flow.h"
#include "types/extensions.h"
#include "validation.h"

namespace nsctl::fake {
namespace {

absl::Status StatusOf(const Reply& reply) {
  if (reply.status < 300) return absl::OkStatus();
  const json::object status = ParseObject(reply.body);
  const std::string message = TextAt(status, "message");
  switch (reply.status) {
    case 403:
      return absl::PermissionDeniedError(message);
    case 404:
      return absl::NotFoundError(message);
    case 409:
      return TextAt(status, "reason") == "AlreadyExists" ? absl::AlreadyExistsError(message)
                                                         : absl::AbortedError(message);
    case 501:
      return absl::UnimplementedError(message);
    case 503:
      return absl::UnavailableError(message);
    default:
      return absl::InvalidArgumentError(message);
  }
}

void RequireValid(const absl::Status& status) {
  if (!status.ok()) throw std::invalid_argument(std::string(status.message()));
}

// A misspelt name must not read as "none".
void RequireKnown(const Cluster& cluster, std::string_view resource) {
  if (resource.empty() || IsBuiltinName(resource) ||
      cluster.catalog.HasServed(std::string(resource.substr(0, resource.find('/'))))) {
    return;
  }
  throw std::invalid_argument("no resource " + Quoted(resource) + " has ever been served");
}

absl::Status CallOnObject(ApiServer& server, const Cluster& cluster, Method method,
                          std::string_view resource, std::string_view ns, std::string_view name,
                          std::string_view body) {
  const TypePtr type = cluster.FindType(resource);
  if (!type) return absl::NotFoundError("no resource " + Quoted(resource) + " is served");
  if (name.empty()) return absl::InvalidArgumentError("the name is empty");
  std::string path = (type->group.empty() ? "/api/" : "/apis/") + type->group_version();
  if (!ns.empty()) path += "/namespaces/" + text::PercentEncode(ns);
  path += "/" + type->plural;
  if (method != Method::kPost) path += "/" + text::PercentEncode(name);
  return StatusOf(server.Call(method, path, body));
}

}  // namespace

struct ApiServer::Impl : std::enable_shared_from_this<Impl> {
  class InProcessTransport final : public Transport {
   public:
    InProcessTransport(Impl& server, ClientOptions options)
        : server_(server.weak_from_this()),
          clock_(server.cluster.clock),
          latency_(server.cluster.config.cost.round_trip / 2),
          client_(std::make_shared<Client>(Client{std::move(options)})) {}

    Handle Send(Request request, ResponseHandler handler) override {
      auto channel =
          std::make_shared<ReplyChannel>(clock_, latency_, request.timeout, std::move(handler));
      const auto server = server_.lock();
      if (clock_->Now() > request.send_by) {
        channel->Send(absl::AbortedError("too late to be sent"));
      } else if (server && clock_->Now() >= server->down_until) {
        server->Accept(ApiRequest::Parse(std::move(request), client_), channel, latency_);
      } else {
        channel->Send(absl::UnavailableError("connection refused"));
      }
      return Handle([channel] { channel->Close(); });
    }

   private:
    std::weak_ptr<Impl> server_;
    std::shared_ptr<Clock> clock_;
    Duration latency_;
    std::shared_ptr<Client> client_;
  };

  Impl(std::shared_ptr<Clock> clock, ServerConfig config)
      : cluster(std::move(clock), std::move(config)), capacity(cluster) {}

  void Accept(ApiRequest request, const std::shared_ptr<ReplyChannel>& channel, Duration latency) {
    const std::uint64_t id = next_channel++;
    open_channels.emplace(id, channel);
    channel->Keep(Handle([this, id] { open_channels.erase(id); }));
    const Duration jitter = cluster.RandomUpTo(cluster.FaultsFor(request).jitter);
    cluster.After(latency + jitter, [this, request = std::move(request), channel]() mutable {
      if (channel->severed()) return;
      const std::string& client = request.client->options.name;
      ++requests[{client, request.verb, request.resource}];
      if (on_request)
        on_request({client, request.verb, request.resource, request.ns, request.http.target});
      StartRequestFlow(cluster, capacity, std::move(request), channel);
    });
  }

  void SeverAll() {
    for (const auto& [id, channel] : std::exchange(open_channels, {})) channel->Sever();
  }

  Cluster cluster;
  Capacity capacity;
  std::vector<E2eObject> e2e_content;
  TimePoint down_until;
  std::map<std::uint64_t, std::shared_ptr<ReplyChannel>> open_channels;
  std::uint64_t next_channel = 0;
  std::map<std::tuple<std::string, Verb, std::string>, std::int64_t> requests;
  std::function<void(const RequestSeen&)> on_request;
};

ApiServer::ApiServer(std::shared_ptr<Clock> clock, ServerConfig config)
    : impl_(std::make_shared<Impl>(std::move(clock), std::move(config))) {
  RequireValid(CheckConfig(impl_->cluster.config));
}

ApiServer::~ApiServer() { impl_->SeverAll(); }

Connection ApiServer::Connect(ClientOptions options) {
  if (options.audit_with_hold) impl_->cluster.audit.Enable();
  return {impl_->cluster.clock,
          std::make_shared<Impl::InProcessTransport>(*impl_, std::move(options))};
}

Reply ApiServer::Call(Method method, std::string_view target, std::string_view json) {
  Request request{.method = method,
                  .target = std::string(target),
                  .content_type = method == Method::kPatch ? "application/merge-patch+json" : "",
                  .body = std::string(json)};
  Answer answer = Serve(impl_->cluster, ApiRequest::Parse(std::move(request), nullptr));
  return {answer.head.status, std::move(answer.body)};
}

absl::Status ApiServer::CreateNamespace(std::string_view name) {
  return Create("namespaces", {}, name);
}

absl::Status ApiServer::CreateE2eNamespace(std::string_view name) {
  if (absl::Status created = CreateNamespace(name); !created.ok()) return created;
  Cluster& cluster = impl_->cluster;
  if (impl_->e2e_content.empty()) impl_->e2e_content = E2eContent(cluster);
  for (const E2eObject& object : impl_->e2e_content) {
    // An earlier namespace of this name may have leaked it.
    if (object.collection->Find(name, object.name)) continue;
    cluster.store.Put(*object.collection, {.ns = std::string(name),
                                           .name = object.name,
                                           .created = cluster.WallNow(),
                                           .content = object.content});
  }
  return absl::OkStatus();
}

absl::Status ApiServer::DeleteNamespace(std::string_view name) {
  return Delete("namespaces", {}, name);
}

absl::Status ApiServer::Create(std::string_view resource, std::string_view ns,
                               std::string_view name, std::string_view json) {
  json::object document;
  try {
    document = ParseObject(json);
  } catch (const ApiError& error) {
    return absl::InvalidArgumentError(error.message);
  }
  Child(document, "metadata")["name"] = name;
  return CallOnObject(*this, impl_->cluster, Method::kPost, resource, ns, name,
                      json::serialize(document));
}

absl::Status ApiServer::CreateSlowly(std::string_view resource, std::string_view ns,
                                     std::string_view name, Duration delay) {
  Cluster& cluster = impl_->cluster;
  const TypePtr type = cluster.FindType(resource);
  if (!type || !type->namespaced || type->create_only)
    return absl::NotFoundError("no namespaced resource " + Quoted(resource) + " is stored");
  json::object document;
  Child(document, "metadata")["name"] = name;
  try {
    const ObjectPtr admitted =
        CreateObject(cluster, *type, std::string(ns), std::move(document), /*dry_run=*/true);
    cluster.After(delay, [&cluster, type, admitted, in = cluster.FindNamespace(std::string(ns))] {
      const TypePtr served = cluster.FindType(type->resource());
      if (served && !served->collection->Find(admitted->ns, admitted->name))
        cluster.audit.CreateLanded(*cluster.store.Put(*served->collection, *admitted), in);
    });
  } catch (const ApiError& error) {
    return StatusOf({error.code, error.ToJson()});
  }
  return absl::OkStatus();
}

absl::Status ApiServer::Patch(std::string_view resource, std::string_view ns, std::string_view name,
                              std::string_view merge_patch) {
  return CallOnObject(*this, impl_->cluster, Method::kPatch, resource, ns, name, merge_patch);
}

absl::Status ApiServer::Delete(std::string_view resource, std::string_view ns,
                               std::string_view name) {
  return CallOnObject(*this, impl_->cluster, Method::kDelete, resource, ns, name, {});
}

std::optional<std::string> ApiServer::Get(std::string_view resource, std::string_view ns,
                                          std::string_view name) const {
  const TypePtr type = impl_->cluster.FindType(resource);
  if (!type) RequireKnown(impl_->cluster, resource);
  const ObjectPtr object = type ? type->collection->Find(ns, name) : nullptr;
  if (!object) return std::nullopt;
  return Format(impl_->cluster, *type, {}).Single(*object);
}

absl::Status ApiServer::InstallCrd(const CustomType& type) {
  if (!type.delete_collection)
    return absl::InvalidArgumentError("a CRD always has deletecollection");
  json::object crd;
  json::object& spec = Child(crd, "spec");
  spec = {{"group", type.group}, {"scope", "Namespaced"}};
  Child(spec, "names") = {{"plural", type.plural}, {"kind", type.kind}};
  spec["versions"].emplace_array().push_back(
      json::object{{"name", type.version}, {"served", true}, {"storage", true}});
  return Create(kCrds, {}, ResourceName(type.group, type.plural), json::serialize(crd));
}

absl::Status ApiServer::InstallAggregatedApi(const CustomType& type) {
  Cluster& cluster = impl_->cluster;
  const std::string resource = ResourceName(type.group, type.plural);
  if (cluster.FindType(resource)) return absl::AlreadyExistsError(resource + " is already served");
  json::object api_service;
  json::object& spec = Child(api_service, "spec");
  spec = {{"group", type.group}, {"version", type.version}};
  Child(spec, "service") = {{"namespace", "kube-system"}, {"name", type.plural}, {"port", 443}};
  absl::Status created =
      Create(kApiServices, {}, type.version + "." + type.group, json::serialize(api_service));
  if (!created.ok() && !absl::IsAlreadyExists(created)) return created;
  cluster.catalog.Add({.group = type.group,
                       .version = type.version,
                       .plural = type.plural,
                       .kind = type.kind,
                       .delete_collection = type.delete_collection,
                       .origin = Type::Origin::kAggregated,
                       .collection = cluster.store.Open(resource, true)});
  SetRemoteUp(cluster, type.group, type.version, true);
  return absl::OkStatus();
}

absl::Status ApiServer::SetAggregatedApiUp(std::string_view group, bool up) {
  Cluster& cluster = impl_->cluster;
  absl::Status status = absl::NotFoundError("no aggregated API has the group " + Quoted(group));
  for (const std::string& version : cluster.catalog.VersionsOf(group)) {
    if (!cluster.catalog.FindVersion(group, version)->remote) continue;
    SetRemoteUp(cluster, std::string(group), version, up);
    status = absl::OkStatus();
  }
  return status;
}

void ApiServer::SetFaults(FaultConfig faults) {
  RequireValid(CheckFaults(faults));
  impl_->cluster.config.faults = std::move(faults);
}

void ApiServer::Restart(Duration downtime) {
  impl_->down_until = impl_->cluster.clock->Now() + downtime;
  impl_->SeverAll();
  Compact();
}

void ApiServer::Compact() { impl_->cluster.store.Compact(); }

bool ApiServer::HasNamespace(std::string_view name) const {
  return impl_->cluster.FindNamespace(name) != nullptr;
}

std::int64_t ApiServer::CountTerminatingNamespaces() const {
  return std::ssize(impl_->cluster.namespaces->terminating);
}

std::int64_t ApiServer::CountObjects(std::string_view resource, std::string_view ns) const {
  if (!resource.empty()) {
    const TypePtr type = impl_->cluster.FindType(resource);
    if (!type) RequireKnown(impl_->cluster, resource);
    return type ? type->collection->CountIn(ns) : 0;
  }
  std::int64_t count = 0;
  for (const auto& [name, collection] : impl_->cluster.store.collections()) {
    if (collection->namespaced) count += collection->CountIn(ns);
  }
  return count;
}

Duration ApiServer::ProcessorTime() const { return impl_->capacity.used(); }

std::int64_t ApiServer::CountLeakedObjects() const {
  std::int64_t count = 0;
  for (const auto& [name, collection] : impl_->cluster.store.collections()) {
    if (!collection->namespaced) continue;
    for (const auto& [key, object] : collection->objects) count += HasNamespace(object->ns) ? 0 : 1;
  }
  return count;
}

std::int64_t ApiServer::CountRequests(const RequestFilter& filter) const {
  std::int64_t total = 0;
  for (const auto& [key, count] : impl_->requests) {
    const auto& [client, verb, resource] = key;
    if ((filter.client.empty() || filter.client == client) && filter.verb.value_or(verb) == verb &&
        (filter.resource.empty() || filter.resource == resource)) {
      total += count;
    }
  }
  if (total == 0) RequireKnown(impl_->cluster, filter.resource);
  return total;
}

const std::vector<Violation>& ApiServer::violations() const {
  return impl_->cluster.audit.violations();
}

void ApiServer::OnRequest(std::function<void(const RequestSeen&)> listener) {
  impl_->on_request = std::move(listener);
}

void ApiServer::OnChange(std::function<void(const ObjectChanged&)> listener) {
  impl_->cluster.on_change = std::move(listener);
}

}  // namespace nsctl::fake
