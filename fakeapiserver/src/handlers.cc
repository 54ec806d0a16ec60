#include "handlers.h"

#include <algorithm>
#include <array>

#include "fence.h"
#include "protobuf.h"

namespace nsctl::fake {
namespace {

constexpr std::size_t kMaxBodyBytes = std::size_t{3} << 20;

ApiError MethodNotAllowed() {
  return ErrorWithCode(405, "the server does not allow this method on the requested resource");
}

const Catalog::Version& ResolveVersion(const Cluster& cluster, const Call& call) {
  const Catalog::Version* version = cluster.catalog.FindVersion(call.group, call.version);
  if (version == nullptr) throw NoSuchPath();
  if (version->down) throw ErrorWithCode(503, "service unavailable");
  return *version;
}

json::object BodyOf(const Call& call) {
  if (call.request.body.size() > kMaxBodyBytes) {
    throw ErrorWithCode(413, "Request entity too large: limit is " + std::to_string(kMaxBodyBytes));
  }
  const std::string& content_type = call.request.content_type;
  const std::string media = content_type.substr(0, content_type.find(';'));
  if (media == "application/vnd.kubernetes.protobuf" && call.verb != Verb::kPatch)
    return ParseProtobuf(call.request.body);
  const bool understood = call.verb == Verb::kPatch ? media == "application/merge-patch+json"
                                                    : media.empty() || media == "application/json";
  if (!understood) throw Unimplemented("this request with a body of type " + Quoted(media), 415);
  return ParseObject(call.request.body);
}

bool IsDryRun(const Call& call) { return !call.Query("dryRun").empty(); }

DeleteOptions DeleteOptionsOf(const Call& call) {
  DeleteOptions options;
  if (call.request.body.empty()) {
    options = {.grace_seconds = call.Number("gracePeriodSeconds"),
               .propagation = call.Query("propagationPolicy"),
               .uid = call.Query("uid"),
               .resource_version = call.Query("resourceVersion"),
               .dry_run = IsDryRun(call)};
  } else {
    const json::object body = BodyOf(call);
    options = {.grace_seconds = NumberAt(body, "gracePeriodSeconds"),
               .propagation = TextAt(body, "propagationPolicy"),
               .uid = TextAt(body, "preconditions.uid"),
               .resource_version = TextAt(body, "preconditions.resourceVersion"),
               .dry_run = !TextsAt(body, "dryRun").empty()};
  }
  const std::string& policy = options.propagation;
  if (!policy.empty() && policy != "Background" && policy != "Foreground" && policy != "Orphan") {
    throw Invalid("DeleteOptions", "", "propagationPolicy: Unsupported value: " + Quoted(policy));
  }
  return options;
}

Answer ServeDiscovery(const Cluster& cluster, const Call& call) {
  const Catalog& catalog = cluster.catalog;
  if (!call.version.empty()) {
    if (!ResolveVersion(cluster, call).listed()) throw NoSuchPath();
    return JsonAnswer(json::serialize(catalog.ResourceList(call.group, call.version)));
  }
  if (!call.group.empty()) {
    json::object group = catalog.Group(call.group);
    if (group.empty()) throw NoSuchPath();
    group["kind"] = "APIGroup";
    group["apiVersion"] = "v1";
    return JsonAnswer(json::serialize(group));
  }
  const bool core = call.root == "api";
  if (!core && call.client) call.client->last_discovery = cluster.clock->Now();
  if (cluster.config.aggregated_discovery &&
      call.request.accept.find("v=v2;as=APIGroupDiscoveryList") != std::string::npos) {
    const Answer& document = catalog.AggregatedDocument(core);
    if (call.request.if_none_match != document.head.etag) return document;
    return {.head = {.status = 304, .etag = document.head.etag}};
  }
  return JsonAnswer(core ? R"({"kind":"APIVersions","versions":["v1"]})"
                         : json::serialize(catalog.GroupList()));
}

Answer ServeOutsideApi(const Call& call) {
  if (call.root == "version") {
    return JsonAnswer(R"({"major":"1","minor":"34","gitVersion":"v1.34.0+fake"})");
  }
  if (call.root == "healthz" || call.root == "livez" || call.root == "readyz") {
    return {.head = {.status = 200, .content_type = "text/plain; charset=utf-8"}, .body = "ok"};
  }
  throw Unimplemented("the path " + Quoted(call.resource), 404);
}

ObjectPtr ServeUpdate(Cluster& cluster, const Type& type, const Call& call,
                      const ObjectPtr& stored) {
  const json::object sent = BodyOf(call);
  json::object document = call.verb == Verb::kPatch ? stored->Document() : sent;
  if (call.verb == Verb::kPatch) MergePatch(document, sent);
  std::optional<TimePoint> terminating_since;
  if (type.Is("namespaces") && stored->deleted)
    terminating_since = cluster.terminating_since.at(stored->name);
  ObjectPtr updated =
      UpdateObject(cluster, type, stored, call.subresource, std::move(document), IsDryRun(call));
  if (!IsDryRun(call))
    cluster.audit.AfterUpdate(call, type, *stored, *updated, sent, terminating_since);
  return updated;
}

Deletion DeleteForClient(Cluster& cluster, const Call& call, const Type& type,
                         const ObjectPtr& stored, const DeleteOptions& options) {
  // A delete that its precondition stops is no danger to anything.
  if (options.uid.empty() || options.uid == stored->Uid()) {
    EnforceFence(cluster, call, type, *stored);
    cluster.audit.BeforeDelete(call, type, *stored, !options.uid.empty());
  }
  return DeleteObject(cluster, type, stored, options);
}

Answer ServeDelete(Cluster& cluster, const Type& type, const Call& call, const ObjectPtr& stored,
                   const Format& format) {
  static constexpr std::array<std::string_view, 6> kAnswerWithTheObject = {
      kClaims, "pods", "podtemplates", "resourcequotas", "serviceaccounts", "services"};
  const Deletion deletion = DeleteForClient(cluster, call, type, stored, DeleteOptionsOf(call));
  if (!deletion.removed ||
      std::count(kAnswerWithTheObject.begin(), kAnswerWithTheObject.end(), type.resource()) > 0) {
    return JsonAnswer(format.Single(*deletion.object));
  }
  json::object details = StatusDetails(type.resource(), stored->name);
  details["uid"] = stored->Uid();
  return JsonAnswer(json::serialize(json::object{{"kind", "Status"},
                                                 {"apiVersion", "v1"},
                                                 {"metadata", json::object()},
                                                 {"status", "Success"},
                                                 {"details", details}}));
}

Answer ServeResource(Cluster& cluster, const Call& call) {
  if (call.verb == Verb::kDeleteCollection) {
    CollectionDeletion deletion(cluster, call);
    while (!deletion.done()) deletion.DeleteNext();
    return deletion.Finish();
  }
  const TypePtr type = Resolve(cluster, call);
  const Format format(*type, call);
  if (call.verb == Verb::kWatch) throw Unimplemented("a watch without a connection");
  if (call.verb == Verb::kList) {
    const Page page = ReadPage(cluster, *type, call);
    Answer answer = JsonAnswer(format.List(page.items, page.metadata));
    answer.items = page.items.size();
    return answer;
  }
  if (call.verb == Verb::kCreate) {
    return JsonAnswer(
        format.Single(*CreateObject(cluster, *type, call.ns, BodyOf(call), IsDryRun(call))), 201);
  }
  const ObjectPtr stored = type->collection->Find(call.ns, call.name);
  if (call.verb == Verb::kGet && type->Is("namespaces")) cluster.audit.NamespaceRead(call, stored);
  if (!stored) throw NotFound(type->resource(), call.name);
  if (call.verb == Verb::kGet) return JsonAnswer(format.Single(*stored));
  if (call.verb == Verb::kDelete) return ServeDelete(cluster, *type, call, stored, format);
  return JsonAnswer(format.Single(*ServeUpdate(cluster, *type, call, stored)));
}

void CheckSubresource(const Type& type, const Call& call) {
  if (call.subresource == "finalize" && type.Is("namespaces")) {
    if (call.verb != Verb::kUpdate) throw MethodNotAllowed();
  } else if (call.subresource == "status" && type.has_status) {
    if (call.verb == Verb::kDelete) throw MethodNotAllowed();
  } else {
    throw Unimplemented("the subresource " + Quoted(call.resource), 404);
  }
}

}  // namespace

TypePtr Resolve(const Cluster& cluster, const Call& call) {
  const auto& types = ResolveVersion(cluster, call).types;
  const auto found = types.find(call.plural);
  if (found == types.end()) throw NoSuchPath();
  const Type& type = *found->second;
  const bool across_namespaces = type.namespaced && call.ns.empty();
  if ((!type.namespaced && !call.ns.empty()) || (across_namespaces && !call.name.empty())) {
    throw NoSuchPath();
  }
  if (!call.subresource.empty()) CheckSubresource(type, call);
  const bool reads_many = call.verb == Verb::kList || call.verb == Verb::kWatch;
  const bool wants_name =
      !reads_many && call.verb != Verb::kCreate && call.verb != Verb::kDeleteCollection;
  if (!type.Allows(call.verb) || wants_name == call.name.empty() ||
      (across_namespaces && !reads_many)) {
    throw MethodNotAllowed();
  }
  if (type.create_only) throw Unimplemented(type.resource());
  return found->second;
}

Answer Serve(Cluster& cluster, const Call& call) {
  try {
    if (!call.plural.empty()) return ServeResource(cluster, call);
    if (call.verb != Verb::kGet) throw MethodNotAllowed();
    return call.resource == "discovery" ? ServeDiscovery(cluster, call) : ServeOutsideApi(call);
  } catch (const ApiError& error) {
    return error.ToAnswer();
  }
}

CollectionDeletion::CollectionDeletion(Cluster& cluster, const Call& call)
    : cluster_(cluster),
      call_(call),
      type_(Resolve(cluster, call)),
      format_(*type_, call),
      options_(DeleteOptionsOf(call)),
      page_(ReadPage(cluster, *type_, call)) {
  cluster_.audit.BeforeDeleteCollection(call_, *type_);
}

void CollectionDeletion::DeleteNext() {
  const Object& listed = *page_.items[next_++];
  if (const ObjectPtr stored = type_->collection->Find(listed.ns, listed.name)) {
    DeleteForClient(cluster_, call_, *type_, stored, options_);
  }
}

Answer CollectionDeletion::Finish() const {
  return JsonAnswer(format_.List(page_.items, page_.metadata));
}

}  // namespace nsctl::fake
