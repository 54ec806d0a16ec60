#include "conformance/conformance.h"

namespace nsctl::test {
namespace {

constexpr const char* kAggregatedAccept =
    "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
constexpr const char* kApiServicesPath = "/apis/apiregistration.k8s.io/v1/apiservices";

json::value ElementWhere(const json::value& array, std::string_view field, std::string_view text) {
  for (const json::value& element : array.as_array()) {
    if (StringAt(element, field) == text) return element;
  }
  return nullptr;
}

TEST_P(Conformance, TheDeletableNamespacedTypesAreThoseOf134) {
  std::vector<std::string> found;
  for (const char* root : {"/api", "/apis"}) {
    const json::value document = GetAs(kAggregatedAccept, root).Json();
    for (const json::value& group : document.at("items").as_array()) {
      if (StringAt(group, "/metadata/name").ends_with("example.com")) continue;
      for (const json::value& resource : group.at_pointer("/versions/0/resources").as_array()) {
        if (StringAt(resource, "/scope") != "Namespaced" ||
            JsonAt(resource, "/verbs").find("deletecollection") == std::string::npos)
          continue;
        found.push_back(StringAt(resource, "/resource"));
      }
    }
  }
  EXPECT_THAT(found, testing::UnorderedElementsAreArray({"configmaps",
                                                         "controllerrevisions",
                                                         "cronjobs",
                                                         "csistoragecapacities",
                                                         "daemonsets",
                                                         "deployments",
                                                         "endpoints",
                                                         "endpointslices",
                                                         "events",
                                                         "events",
                                                         "horizontalpodautoscalers",
                                                         "ingresses",
                                                         "jobs",
                                                         "leases",
                                                         "limitranges",
                                                         "networkpolicies",
                                                         "persistentvolumeclaims",
                                                         "poddisruptionbudgets",
                                                         "pods",
                                                         "podtemplates",
                                                         "replicasets",
                                                         "replicationcontrollers",
                                                         "resourceclaims",
                                                         "resourceclaimtemplates",
                                                         "resourcequotas",
                                                         "rolebindings",
                                                         "roles",
                                                         "secrets",
                                                         "serviceaccounts",
                                                         "services",
                                                         "statefulsets"}));
}

TEST_P(Conformance, AggregatedDiscoveryIsRevalidatedByEtag) {
  const Reply first = GetAs(kAggregatedAccept, "/api");
  EXPECT_EQ(first.head.content_type, kAggregatedAccept);
  Request request{.target = "/api", .accept = kAggregatedAccept, .if_none_match = first.head.etag};
  EXPECT_EQ(admin().Send(request).status, 304);
  request.if_none_match = "\"other\"";
  EXPECT_EQ(admin().Send(request).body, first.body);
}

TEST_P(Conformance, LegacyDiscoveryPrefersTheNewestVersion) {
  EXPECT_EQ(JsonAt(admin().Get("/api"), "/versions"), R"(["v1"])");
  const json::value group = ElementWhere(admin().Get("/apis").at("groups"), "/name", "autoscaling");
  EXPECT_THAT(Each(group, "/versions", "/version"), ElementsAre("v2", "v1"));
  EXPECT_EQ(StringAt(admin().Get("/apis/autoscaling"), "/preferredVersion/groupVersion"),
            "autoscaling/v2");
}

TEST_P(Conformance, LegacyDiscoveryGivesVerbsAndSubresources) {
  const json::value resources = admin().Get("/api/v1").at("resources");
  const auto verbs = [&](const char* name) {
    return JsonAt(ElementWhere(resources, "/name", name), "/verbs");
  };
  EXPECT_EQ(verbs("bindings"), R"(["create"])");
  EXPECT_EQ(verbs("namespaces"), R"(["create","delete","get","list","patch","update","watch"])");
  EXPECT_EQ(verbs("namespaces/finalize"), R"(["update"])");
}

TEST_P(Conformance, ACrdShowsInDiscoveryAndAsALocalApiService) {
  const std::string group = Unique("g") + ".example.com";
  const std::string etag = GetAs(kAggregatedAccept, "/apis").head.etag;
  admin().InstallCrds({Crd(group, "Widget")});
  EXPECT_NE(GetAs(kAggregatedAccept, "/apis").head.etag, etag);
  EXPECT_THAT(Each(admin().Get("/apis/" + group + "/v1"), "/resources", "/name"),
              ElementsAre("widgets"));
  const std::string api_service = std::string(kApiServicesPath) + "/v1." + group;
  ASSERT_TRUE(WaitFor([&] { return admin().Exists(api_service); }));
  EXPECT_EQ(JsonAt(admin().Get(api_service), "/spec/service"), "absent");
}

TEST_P(Conformance, ACrdIsListedAndEstablished) {
  const Object crd = Crd(Unique("g") + ".example.com", "Widget");
  admin().InstallCrds({crd});
  EXPECT_THAT(Each(admin().ListMetadata(crd.collection), "", "/metadata/name"),
              Contains(crd.name()));
  const json::value stored = admin().Get(crd.path());
  EXPECT_EQ(StringAt(ElementWhere(stored.at_pointer("/status/conditions"), "/type", "Established"),
                     "/status"),
            "True");
  EXPECT_EQ(StringAt(stored, "/status/acceptedNames/plural"), "widgets");
}

TEST_P(Conformance, ACrdsNameMustMatchItsSpec) {
  EXPECT_EQ(Verdict(Post(
                Crd("bad.example.com", "Widget").With("/metadata/name", "other.bad.example.com"))),
            "422 Invalid");
}

TEST_P(Conformance, CustomObjectsNameTheirKindAndNeedAVersionToUpdate) {
  const std::string group = Unique("g") + ".example.com";
  admin().InstallCrds({Crd(group, "Widget")});
  const Object widget = CustomObject(group, "Widget", ns_, "a");
  admin().Create(widget);
  EXPECT_EQ(StringAt(admin().Get(widget.collection), "/items/0/kind"), "Widget");
  EXPECT_EQ(Verdict(Send(Method::kPut, widget.path(), widget.body)), "422 Invalid");
}

TEST_P(Conformance, ADeletedCrdTakesItsObjectsAndItsApiService) {
  const std::string group = Unique("g") + ".example.com";
  const Object crd = Crd(group, "Widget");
  const Object widget = CustomObject(group, "Widget", ns_, "a");
  admin().InstallCrds({crd});
  admin().Create(widget);
  EXPECT_EQ(JsonAt(admin().Delete(crd.path()), "/metadata/finalizers"),
            R"(["customresourcecleanup.apiextensions.k8s.io"])");
  for (const std::string& path :
       {crd.path(), widget.collection, std::string(kApiServicesPath) + "/v1." + group}) {
    EXPECT_TRUE(WaitFor([&] { return Send(Method::kGet, path).status == 404; })) << path;
  }
}

TEST_P(Conformance, ADeadAggregatedApiIsStaleAndAnswers503) {
  const std::string group = Unique("g") + ".example.com";
  const Object api_service = ApiService(group, "v1", ns_, "missing");
  const auto freshness = [&] {
    return StringAt(
        ElementWhere(GetAs(kAggregatedAccept, "/apis").Json().at("items"), "/metadata/name", group),
        "/versions/0/freshness");
  };
  admin().Create(api_service);
  EXPECT_TRUE(WaitFor([&] { return freshness() == "Stale"; }));
  EXPECT_TRUE(WaitFor([&] {
    return StringAt(admin().Get(api_service.path()), "/status/conditions/0/reason") ==
           "ServiceNotFound";
  }));
  EXPECT_EQ(Send(Method::kGet, "/apis/" + group + "/v1").status, 503);
  EXPECT_THAT(Each(admin().Get("/apis"), "/groups", "/name"), Contains(group));
  admin().Delete(api_service.path());
  EXPECT_TRUE(WaitFor([&] { return freshness().empty(); }));
}

TEST_P(Conformance, DiscoveryGivesEveryNameOfAType) {
  const std::string group = Unique("g") + ".example.com";
  admin().InstallCrds({Crd(group, "Widget")
                           .With("/spec/names/singular", "gizmo")
                           .With("/spec/names/shortNames", json::array{"wd", "wdg"})});
  const auto expect_names = [&](const std::string& in_group, const char* plural, const char* kind,
                                const char* singular, const char* short_names) {
    const json::value legacy =
        ElementWhere(admin().Get("/apis/" + in_group + "/v1").at("resources"), "/name", plural);
    EXPECT_EQ(StringAt(legacy, "/kind"), kind);
    EXPECT_EQ(StringAt(legacy, "/singularName"), singular);
    EXPECT_EQ(JsonAt(legacy, "/shortNames"), short_names);
    json::value listed;
    ASSERT_TRUE(WaitFor([&] {
      listed = ElementWhere(GetAs(kAggregatedAccept, "/apis").Json().at("items"), "/metadata/name",
                            in_group);
      return JsonAt(listed, "/versions/0/resources/0") != "absent";
    }));
    const json::value aggregated =
        ElementWhere(listed.at_pointer("/versions/0/resources"), "/resource", plural);
    EXPECT_EQ(StringAt(aggregated, "/responseKind/kind"), kind);
    EXPECT_EQ(StringAt(aggregated, "/singularResource"), singular);
    EXPECT_EQ(JsonAt(aggregated, "/shortNames"), short_names);
  };
  expect_names(group, "widgets", "Widget", "gizmo", R"(["wd","wdg"])");
  expect_names("apps", "deployments", "Deployment", "deployment", R"(["deploy"])");
  expect_names("batch", "jobs", "Job", "job", "absent");
  expect_names("apiextensions.k8s.io", "customresourcedefinitions", "CustomResourceDefinition",
               "customresourcedefinition", R"(["crd","crds"])");
}

TEST_P(Conformance, ACustomObjectsGenerationCountsAllButMetadataAndStatus) {
  const std::string group = Unique("g") + ".example.com";
  Object crd = Crd(group, "Widget");
  crd.body.at("spec").at("versions").at(0).as_object()["subresources"] =
      json::parse(R"({"status":{}})");
  admin().InstallCrds({crd});
  const Object widget =
      CustomObject(group, "Widget", ns_, "a").With("/metadata/finalizers", json::array{kHeld});
  EXPECT_EQ(JsonAt(admin().Create(widget), "/metadata/generation"), "1");
  const auto patch = [&](const char* subresource, const char* body) {
    const json::value patched = admin().Patch(widget.path() + subresource, json::parse(body));
    return JsonAt(patched, "/metadata/generation") + " " + JsonAt(patched, "/size") + " " +
           JsonAt(patched, "/status");
  };
  EXPECT_EQ(patch("", R"({"metadata":{"labels":{"a":"b"}},"status":{"ok":false}})"),
            "1 absent absent");
  EXPECT_EQ(patch("", R"({"size":2})"), "2 2 absent");
  EXPECT_EQ(patch("/status", R"({"size":3,"status":{"ok":true}})"), R"(2 2 {"ok":true})");
  EXPECT_EQ(JsonAt(admin().Delete(widget.path()), "/metadata/generation"), "3");
}

TEST_P(Conformance, AnAccessReviewNeedsOneQuestionAndAllowsTheAdmin) {
  const auto review = [](const char* spec) {
    return Send(Method::kPost, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                json::object{{"apiVersion", "authorization.k8s.io/v1"},
                             {"kind", "SelfSubjectAccessReview"},
                             {"spec", json::parse(spec)}});
  };
  const Reply reply = review(R"({"resourceAttributes":{"verb":"list","resource":"pods"}})");
  EXPECT_EQ(reply.status, 201);
  EXPECT_EQ(JsonAt(reply.Json(), "/status/allowed"), "true");
  EXPECT_EQ(Verdict(review("{}")), "422 Invalid");
}

}  // namespace
}  // namespace nsctl::test
