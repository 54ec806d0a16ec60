#include "conformance/conformance.h"

namespace nsctl::test {
namespace {

TEST_P(Conformance, CreateAssignsIdentity) {
  const Reply created = Post(ConfigMap(ns_, "a"));
  ASSERT_EQ(Verdict(created), "201");
  EXPECT_EQ(StringAt(created.Json(), "/metadata/namespace"), ns_);
  EXPECT_EQ(StringAt(created.Json(), "/metadata/uid").size(), 36);
  EXPECT_THAT(StringAt(created.Json(), "/metadata/creationTimestamp"),
              testing::MatchesRegex("20..-..-..T..:..:..Z"));
  EXPECT_EQ(admin().Get(ConfigMaps() + "/a"), created.Json());
}

TEST_P(Conformance, CreateRefusesANameInUse) {
  CreateConfigMaps({"a"});
  const Reply again = Post(ConfigMap(ns_, "a"));
  EXPECT_EQ(Verdict(again), "409 AlreadyExists");
  EXPECT_EQ(StringAt(again.Json(), "/message"), R"(configmaps "a" already exists)");
}

TEST_P(Conformance, CreateRefusesABadOrMissingName) {
  EXPECT_EQ(Verdict(Post(ConfigMap(ns_, "Not_Valid"))), "422 Invalid");
  EXPECT_EQ(Verdict(Post(ConfigMap(ns_, ""))), "422 Invalid");
  EXPECT_EQ(Verdict(Post(Namespace("has.dot"))), "422 Invalid");
}

TEST_P(Conformance, CreateRefusesABodyForAnotherNamespace) {
  EXPECT_EQ(Verdict(Post(ConfigMap(ns_, "a").With("/metadata/namespace", "default"))),
            "400 BadRequest");
}

TEST_P(Conformance, CreateRefusesAMalformedBody) {
  Request request = JsonRequest(Method::kPost, ConfigMaps(), json::object());
  request.body = R"({"metadata":)";
  EXPECT_EQ(Verdict(admin().Send(request)), "400 BadRequest");
  request.content_type = "text/csv";
  EXPECT_EQ(Verdict(admin().Send(request)), "415 UnsupportedMediaType");
}

TEST_P(Conformance, DryRunChangesNothing) {
  CreateConfigMaps({"a"});
  EXPECT_EQ(Verdict(Send(Method::kPost, ConfigMaps() + "?dryRun=All", ConfigMap(ns_, "b").body)),
            "201");
  EXPECT_EQ(Verdict(Send(Method::kDelete, ConfigMaps() + "/a?dryRun=All")), "200");
  EXPECT_EQ(Verdict(Send(Method::kDelete, ConfigMaps() + "?dryRun=All")), "200");
  EXPECT_THAT(Names(admin().Get(ConfigMaps())), ElementsAre("a"));
}

TEST_P(Conformance, AMissingObjectIsNamedInTheStatus) {
  const Reply reply = Send(Method::kGet, Deployment(ns_, "a").path());
  EXPECT_EQ(Verdict(reply), "404 NotFound");
  EXPECT_EQ(StringAt(reply.Json(), "/message"), R"(deployments.apps "a" not found)");
  EXPECT_EQ(reply.Json().at("details"),
            json::parse(R"({"name":"a","group":"apps","kind":"deployments"})"));
}

TEST_P(Conformance, AnUnknownTypeIs404) {
  EXPECT_EQ(Send(Method::kGet, NamespacePath() + "/nothings").status, 404);
  EXPECT_EQ(Send(Method::kGet, "/apis/none.example.com/v1/nothings").status, 404);
}

TEST_P(Conformance, TheVersionIsServed) {
  EXPECT_EQ(StringAt(admin().Get("/version"), "/major"), "1");
}

TEST_P(Conformance, UpdateWithAStaleVersionConflicts) {
  json::value object = admin().Create(ConfigMap(ns_, "a"));
  object.as_object()["data"] = {{"key", "new"}};
  const json::value updated = admin().Put(ConfigMaps() + "/a", object);
  EXPECT_EQ(StringAt(updated, "/data/key"), "new");
  const Reply stale = Send(Method::kPut, ConfigMaps() + "/a", object);
  EXPECT_EQ(Verdict(stale), "409 Conflict");
  EXPECT_THAT(stale.body, HasSubstr("the object has been modified"));
}

TEST_P(Conformance, UpdateWithoutAVersionIsUnconditional) {
  const json::value created = admin().Create(ConfigMap(ns_, "a"));
  const json::value updated = admin().Put(ConfigMaps() + "/a", ConfigMap(ns_, "a", 3).body);
  EXPECT_EQ(StringAt(updated, "/metadata/uid"), StringAt(created, "/metadata/uid"));
  EXPECT_NE(updated.at("data"), created.at("data"));
}

TEST_P(Conformance, UpdateThatChangesNothingKeepsTheVersion) {
  const json::value created = admin().Create(ConfigMap(ns_, "a"));
  EXPECT_EQ(admin().Put(ConfigMaps() + "/a", created), created);
}

TEST_P(Conformance, UpdateNeedsTheObjectAndItsName) {
  CreateConfigMaps({"a"});
  EXPECT_EQ(Verdict(Send(Method::kPut, ConfigMaps() + "/b", ConfigMap(ns_, "b").body)),
            "404 NotFound");
  EXPECT_EQ(Verdict(Send(Method::kPut, ConfigMaps() + "/a", ConfigMap(ns_, "b").body)),
            "400 BadRequest");
}

TEST_P(Conformance, MergePatchSetsAndRemovesFields) {
  admin().Create(ConfigMap(ns_, "a").WithLabel("keep", "1").WithLabel("drop", "1"));
  const json::value patched = admin().Patch(
      ConfigMaps() + "/a", json::parse(R"({"metadata":{"labels":{"drop":null,"add":"2"}}})"));
  EXPECT_EQ(patched.at_pointer("/metadata/labels"), json::parse(R"({"add":"2","keep":"1"})"));
}

TEST_P(Conformance, MergePatchWithAStaleVersionConflicts) {
  CreateConfigMaps({"a"});
  EXPECT_EQ(Verdict(Send(Method::kPatch, ConfigMaps() + "/a",
                         json::parse(R"({"metadata":{"resourceVersion":"1"}})"))),
            "409 Conflict");
}

TEST_P(Conformance, StatusIsWrittenOnlyThroughItsSubresource) {
  const Object pod = Pod(ns_, "a");
  admin().Create(pod);
  const json::value running = json::parse(R"({"status":{"phase":"Running"}})");
  EXPECT_EQ(StringAt(admin().Patch(pod.path(), running), "/status/phase"), "Pending");
  EXPECT_EQ(StringAt(admin().Patch(pod.path() + "/status", running), "/status/phase"), "Running");
}

TEST_P(Conformance, ALeaseChangesHandsOnlyAtItsCurrentVersion) {
  const Object lease = MakeObject("coordination.k8s.io/v1", "Lease", "leases", ns_, "lock")
                           .With("/spec/holderIdentity", "a");
  json::value read = admin().Create(lease);
  read.at_pointer("/spec/holderIdentity") = "b";
  EXPECT_EQ(Verdict(Send(Method::kPut, lease.path(), read)), "200");
  read.at_pointer("/spec/holderIdentity") = "c";
  EXPECT_EQ(Verdict(Send(Method::kPut, lease.path(), read)), "409 Conflict");
  EXPECT_EQ(Verdict(Send(Method::kPut, lease.path(), lease.body)), "422 Invalid");
}

TEST_P(Conformance, ANodeIsCreatedWithItsStatus) {
  const Object node =
      MakeObject("v1", "Node", "nodes", "", Unique("node"))
          .With("/status", json::parse(R"({"conditions":[{"type":"Ready","status":"True"}]})"));
  admin().Create(node);
  EXPECT_EQ(StringAt(admin().Get(node.path()), "/status/conditions/0/type"), "Ready");
}

TEST_P(Conformance, EventsAreOneStoreUnderTwoGroups) {
  admin().CreateAll(E2eContent(ns_));
  const std::string alias = "/apis/events.k8s.io/v1/namespaces/" + ns_ + "/events";
  EXPECT_EQ(Names(admin().Get(alias)).size(), 5);
  admin().Delete(alias);
  EXPECT_THAT(Names(admin().Get(NamespacePath() + "/events")), IsEmpty());
}

TEST_P(Conformance, AJsonPatchAppliesWholeOrNotAtAll) {
  CreateConfigMaps({"a"});
  const auto patch = [&](const char* operations) {
    return admin().Send({.method = Method::kPatch,
                         .target = ConfigMaps() + "/a",
                         .content_type = "application/json-patch+json",
                         .body = operations});
  };
  const Reply patched = patch(R"([
    {"op":"add","path":"/metadata/finalizers","value":["a.io/a"]},
    {"op":"add","path":"/metadata/finalizers/-","value":"a.io/c"},
    {"op":"add","path":"/metadata/finalizers/1","value":"a.io/b"},
    {"op":"test","path":"/metadata/finalizers/0","value":"a.io/a"},
    {"op":"remove","path":"/metadata/finalizers/0"},
    {"op":"add","path":"/metadata/labels","value":{"x":"1"}},
    {"op":"copy","from":"/metadata/labels/x","path":"/metadata/labels/a.io~1y"},
    {"op":"move","from":"/metadata/labels/x","path":"/metadata/labels/z"},
    {"op":"replace","path":"/metadata/labels/z","value":"2"}])");
  ASSERT_EQ(Verdict(patched), "200");
  EXPECT_EQ(JsonAt(patched.Json(), "/metadata/finalizers"), R"(["a.io/b","a.io/c"])");
  EXPECT_EQ(patched.Json().at_pointer("/metadata/labels"),
            json::parse(R"({"a.io/y":"1","z":"2"})"));

  EXPECT_EQ(Verdict(patch(R"([{"op":"remove","path":"/metadata/labels"},
                              {"op":"test","path":"/metadata/uid","value":"other"}])")),
            "422 Invalid");
  EXPECT_EQ(Verdict(patch(R"([{"op":"remove","path":"/metadata/finalizers/2"}])")), "422 Invalid");
  EXPECT_EQ(Verdict(patch(R"({"op":"remove"})")), "400 BadRequest");
  EXPECT_EQ(admin().Get(ConfigMaps() + "/a"), patched.Json());
}

}  // namespace
}  // namespace nsctl::test
