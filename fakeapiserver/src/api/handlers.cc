#include "api/handlers.h"

#include <algorithm>
#include <array>

#include "api/access_review.h"
#include "cluster/fence.h"
#include "encoding/json_patch.h"
#include "encoding/protobuf.h"

namespace nsctl::fake {
namespace {

constexpr std::size_t kMaxBodyBytes = std::size_t{3} << 20;

ApiError MethodNotAllowed() {
  return ErrorWithCode(405, "the server does not allow this method on the requested resource");
}

const Catalog::Version& ResolveVersion(const Cluster& cluster, const ApiRequest& request) {
  const Catalog::Version* version = cluster.catalog.FindVersion(request.group, request.version);
  if (version == nullptr) throw NoSuchPath();
  if (version->down) throw ErrorWithCode(503, "service unavailable");
  return *version;
}

// Throws a 413 if the body is too large.
std::string MediaTypeOf(const ApiRequest& request) {
  if (request.http.body.size() > kMaxBodyBytes) {
    throw ErrorWithCode(413, "Request entity too large: limit is " + std::to_string(kMaxBodyBytes));
  }
  const std::string& content_type = request.http.content_type;
  return content_type.substr(0, content_type.find(';'));
}

json::object BodyOf(const ApiRequest& request) {
  const std::string media = MediaTypeOf(request);
  if (media == "application/vnd.kubernetes.protobuf" && request.verb != Verb::kPatch)
    return ParseProtobuf(request.http.body);
  const bool understood = request.verb == Verb::kPatch
                              ? media == "application/merge-patch+json"
                              : media.empty() || media == "application/json";
  if (!understood) throw Unimplemented("this request with a body of type " + Quoted(media), 415);
  return ParseObject(request.http.body);
}

bool IsDryRun(const ApiRequest& request) { return !request.Query("dryRun").empty(); }

DeleteOptions DeleteOptionsOf(const ApiRequest& request) {
  DeleteOptions options;
  if (request.http.body.empty()) {
    options = {.grace_seconds = request.Number("gracePeriodSeconds"),
               .propagation = request.Query("propagationPolicy"),
               .uid = request.Query("uid"),
               .resource_version = request.Query("resourceVersion"),
               .dry_run = IsDryRun(request)};
  } else {
    const json::object body = BodyOf(request);
    options = {.grace_seconds = NumberAt(body, "gracePeriodSeconds"),
               .propagation = TextAt(body, "propagationPolicy"),
               .uid = TextAt(body, "preconditions.uid"),
               .resource_version = TextAt(body, "preconditions.resourceVersion"),
               .dry_run = !TextsAt(body, "dryRun").empty(),
               .empty_preconditions = At(body, "preconditions") == json::object()};
  }
  const std::string& policy = options.propagation;
  if (!policy.empty() && policy != "Background" && policy != "Foreground" && policy != "Orphan") {
    throw Invalid("DeleteOptions", "", "propagationPolicy: Unsupported value: " + Quoted(policy));
  }
  return options;
}

Answer ServeDiscovery(const Cluster& cluster, const ApiRequest& request) {
  const Catalog& catalog = cluster.catalog;
  if (!request.version.empty()) {
    if (!ResolveVersion(cluster, request).listed()) throw NoSuchPath();
    return JsonAnswer(json::serialize(catalog.ResourceList(request.group, request.version)));
  }
  if (!request.group.empty()) {
    json::object group = catalog.Group(request.group);
    if (group.empty()) throw NoSuchPath();
    group["kind"] = "APIGroup";
    group["apiVersion"] = "v1";
    return JsonAnswer(json::serialize(group));
  }
  const bool core = request.root == "api";
  if (!core && request.client) request.client->last_discovery = cluster.clock->Now();
  if (cluster.config.aggregated_discovery &&
      request.http.accept.find("v=v2;as=APIGroupDiscoveryList") != std::string::npos) {
    const Answer& document = catalog.AggregatedDocument(core);
    if (request.http.if_none_match != document.head.etag) return document;
    return {.head = {.status = 304, .etag = document.head.etag}};
  }
  return JsonAnswer(core ? R"({"kind":"APIVersions","versions":["v1"]})"
                         : json::serialize(catalog.GroupList()));
}

Answer ServeOutsideApi(const ApiRequest& request) {
  if (request.root == "version") {
    return JsonAnswer(R"({"major":"1","minor":"34","gitVersion":"v1.34.0+fake"})");
  }
  if (request.root == "healthz" || request.root == "livez" || request.root == "readyz") {
    return {.head = {.status = 200, .content_type = "text/plain; charset=utf-8"}, .body = "ok"};
  }
  throw Unimplemented("the path " + Quoted(request.resource), 404);
}

// The identity that a JSON patch tests or restates, as a PUT would carry it.
json::object PreconditionsOf(const json::array& operations) {
  json::object sent;
  for (const json::value& operation : operations) {
    for (const std::string field : {"uid", "resourceVersion"}) {
      if (TextAt(operation.get_object(), "path") == "/metadata/" + field)
        Child(sent, "metadata")[field] = At(operation.get_object(), "value");
    }
  }
  return sent;
}

// The one part of managedFields that is kept: who has changed which of a namespace's conditions.
void RecordConditionsManager(const json::object& stored, const std::string& manager,
                             json::object& updated) {
  const std::vector<json::object> before = ObjectsAt(stored, "status.conditions");
  std::vector<json::object> entries = ObjectsAt(stored, "metadata.managedFields");
  for (const json::object& condition : ObjectsAt(updated, "status.conditions")) {
    if (std::ranges::count(before, condition) > 0) continue;
    auto entry = std::ranges::find(entries, manager,
                                   [](const auto& each) { return TextAt(each, "manager"); });
    if (entry == entries.end()) {
      entry = entries.insert(
          entry,
          json::object{{"manager", manager}, {"operation", "Update"}, {"subresource", "status"}});
    }
    const std::string key =
        "k:" + json::serialize(json::object{{"type", TextAt(condition, "type")}});
    Child(Child(Child(Child(*entry, "fieldsV1"), "f:status"), "f:conditions"), key);
  }
  if (!entries.empty())
    Child(updated, "metadata")["managedFields"] = json::array(entries.begin(), entries.end());
}

ObjectPtr ServeUpdate(Cluster& cluster, const Type& type, const ApiRequest& request,
                      const ObjectPtr& stored) {
  json::object sent;
  json::object document;
  if (request.verb != Verb::kPatch) {
    document = sent = BodyOf(request);
  } else if (MediaTypeOf(request) == "application/json-patch+json") {
    const json::array operations = ParseJsonPatch(request.http.body);
    document = ApplyJsonPatch(stored->Document(), operations);
    sent = PreconditionsOf(operations);
  } else {
    sent = BodyOf(request);
    document = stored->Document();
    MergePatch(document, sent);
  }
  if (type.Is("namespaces") && request.subresource == "status" && request.client) {
    const std::string named = request.Query("fieldManager");
    RecordConditionsManager(stored->Document(),
                            named.empty() ? request.client->options.name : named, document);
  }
  std::optional<TimePoint> terminating_since;
  if (type.Is("namespaces") && stored->deleted)
    terminating_since = cluster.terminating_since.at(stored->name);
  ObjectPtr updated = UpdateObject(cluster, type, stored, request.subresource, std::move(document),
                                   IsDryRun(request));
  if (!IsDryRun(request))
    cluster.audit.AfterUpdate(request, type, *stored, *updated, sent, terminating_since);
  return updated;
}

Deletion DeleteForClient(Cluster& cluster, const ApiRequest& request, const Type& type,
                         const ObjectPtr& stored, const DeleteOptions& options) {
  // A delete that its precondition stops is no danger to anything.
  if (options.uid.empty() || options.uid == stored->Uid()) {
    EnforceFence(cluster, request, type, *stored, options);
    if (!options.dry_run)
      cluster.audit.BeforeDelete(request, type, *stored, !options.uid.empty(),
                                 FenceApplies(cluster, request, type, options));
  }
  return DeleteObject(cluster, type, stored, options);
}

Answer ServeDelete(Cluster& cluster, const Type& type, const ApiRequest& request,
                   const ObjectPtr& stored, const Format& format) {
  static constexpr std::array<std::string_view, 6> kAnswerWithTheObject = {
      kClaims, "pods", "podtemplates", "resourcequotas", "serviceaccounts", "services"};
  const Deletion deletion =
      DeleteForClient(cluster, request, type, stored, DeleteOptionsOf(request));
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

Answer ServeResource(Cluster& cluster, const ApiRequest& request) {
  if (request.verb == Verb::kDeleteCollection) {
    CollectionDeletion deletion(cluster, request);
    while (!deletion.done()) deletion.DeleteNext();
    return deletion.Finish();
  }
  // Every real server has these two, so where the config leaves them out they are merely empty.
  const bool is_always_served =
      request.resource == "serviceaccounts" || request.resource == "leases.coordination.k8s.io";
  if (request.verb == Verb::kGet && is_always_served && !cluster.FindType(request.resource)) {
    throw NotFound(request.resource, request.name);
  }
  const TypePtr type = Resolve(cluster, request);
  const Format format(cluster, *type, request);
  if (request.verb == Verb::kWatch) throw Unimplemented("a watch without a connection");
  if (request.verb == Verb::kList) {
    const Page page = ReadPage(cluster, *type, request);
    Answer answer = JsonAnswer(format.List(page.items, page.metadata));
    answer.items = page.items.size();
    return answer;
  }
  if (type->Is(kAccessReviews))
    return JsonAnswer(json::serialize(ReviewAccess(cluster, request, BodyOf(request))), 201);
  if (request.verb == Verb::kCreate) {
    return JsonAnswer(format.Single(*CreateObject(cluster, *type, request.ns, BodyOf(request),
                                                  IsDryRun(request))),
                      201);
  }
  const ObjectPtr stored = type->collection->Find(request.ns, request.name);
  if (request.verb == Verb::kGet && type->Is("namespaces"))
    cluster.audit.NamespaceRead(request, stored);
  if (!stored) throw NotFound(type->resource(), request.name);
  if (request.verb == Verb::kGet) return JsonAnswer(format.Single(*stored));
  if (request.verb == Verb::kDelete) return ServeDelete(cluster, *type, request, stored, format);
  return JsonAnswer(format.Single(*ServeUpdate(cluster, *type, request, stored)));
}

void CheckSubresource(const Type& type, const ApiRequest& request) {
  if (request.subresource == "finalize" && type.Is("namespaces")) {
    if (request.verb != Verb::kUpdate) throw MethodNotAllowed();
  } else if (request.subresource == "status" && type.has_status) {
    if (request.verb == Verb::kDelete) throw MethodNotAllowed();
  } else {
    throw Unimplemented("the subresource " + Quoted(request.resource), 404);
  }
}

}  // namespace

TypePtr Resolve(const Cluster& cluster, const ApiRequest& request) {
  const auto& types = ResolveVersion(cluster, request).types;
  const auto found = types.find(request.plural);
  if (found == types.end()) throw NoSuchPath();
  const Type& type = *found->second;
  const bool across_namespaces = type.namespaced && request.ns.empty();
  if ((!type.namespaced && !request.ns.empty()) || (across_namespaces && !request.name.empty())) {
    throw NoSuchPath();
  }
  if (!request.subresource.empty()) CheckSubresource(type, request);
  const bool reads_many = request.verb == Verb::kList || request.verb == Verb::kWatch;
  const bool wants_name =
      !reads_many && request.verb != Verb::kCreate && request.verb != Verb::kDeleteCollection;
  if (!type.Allows(request.verb) || wants_name == request.name.empty() ||
      (across_namespaces && !reads_many)) {
    throw MethodNotAllowed();
  }
  if (type.create_only && !type.Is(kAccessReviews)) throw Unimplemented(type.resource());
  return found->second;
}

Answer Serve(Cluster& cluster, const ApiRequest& request) {
  try {
    if (!request.plural.empty()) return ServeResource(cluster, request);
    if (request.verb != Verb::kGet) throw MethodNotAllowed();
    // The account that a client impersonates may read no path of its own choosing.
    if (request.resource != "discovery" && !request.http.as_user.empty()) {
      throw ErrorWithCode(403, "forbidden: User " + Quoted(request.http.as_user) +
                                   " cannot get path " + Quoted(request.resource));
    }
    return request.resource == "discovery" ? ServeDiscovery(cluster, request)
                                           : ServeOutsideApi(request);
  } catch (const ApiError& error) {
    return error.ToAnswer();
  }
}

CollectionDeletion::CollectionDeletion(Cluster& cluster, const ApiRequest& request)
    : cluster_(cluster),
      request_(request),
      type_(Resolve(cluster, request)),
      format_(cluster, *type_, request),
      options_(DeleteOptionsOf(request)),
      page_(ReadPage(cluster, *type_, request)) {
  if (!options_.dry_run)
    cluster_.audit.BeforeDeleteCollection(request_, *type_,
                                          FenceApplies(cluster, request, *type_, options_));
}

void CollectionDeletion::DeleteNext() {
  const Object& listed = *page_.items[next_++];
  if (const ObjectPtr stored = type_->collection->Find(listed.ns, listed.name)) {
    DeleteForClient(cluster_, request_, *type_, stored, options_);
  }
}

Answer CollectionDeletion::Finish() const {
  return JsonAnswer(format_.List(page_.items, page_.metadata));
}

}  // namespace nsctl::fake
