#include "conformance/conformance.h"
#include "policy/fence.h"

namespace nsctl::test {
namespace {

json::value WithSpecFinalizers(json::value ns, std::string_view list) {
  ns.at("spec").as_object()["finalizers"] = json::parse(list);
  return ns;
}

TEST_P(Conformance, ANewNamespaceIsActiveAndHasTheFinalizer) {
  const json::value ns = admin().Get(NamespacePath());
  EXPECT_EQ(StringAt(ns, "/status/phase"), "Active");
  EXPECT_EQ(JsonAt(ns, "/spec/finalizers"), R"(["kubernetes"])");
}

TEST_P(Conformance, AGeneratedNameGetsItsLabel) {
  const json::value ns = admin().Create(Namespace("").With("/metadata/generateName", "made-"));
  EXPECT_THAT(StringAt(ns, "/metadata/name"), testing::MatchesRegex("made-....."));
  EXPECT_EQ(StringAt(ns, "/metadata/labels/kubernetes.io~1metadata.name"),
            StringAt(ns, "/metadata/name"));
}

TEST_P(Conformance, DeletingANamespaceOnlyMarksIt) {
  CreateConfigMaps({"a"});
  const json::value ns = admin().Delete(NamespacePath());
  EXPECT_EQ(StringAt(ns, "/status/phase"), "Terminating");
  EXPECT_NE(StringAt(ns, "/metadata/deletionTimestamp"), "");
  EXPECT_EQ(JsonAt(ns, "/metadata/deletionGracePeriodSeconds"), "absent");
  EXPECT_EQ(admin().Delete(NamespacePath()), ns);
  EXPECT_TRUE(admin().Exists(ConfigMaps() + "/a"));
}

TEST_P(Conformance, DeletingANamespaceHonoursItsUid) {
  EXPECT_EQ(Verdict(Send(Method::kDelete, NamespacePath(),
                         json::parse(R"({"preconditions":{"uid":"another"}})"))),
            "409 Conflict");
}

TEST_P(Conformance, SystemNamespacesAreImmortal) {
  for (const std::string name : {"default", "kube-system", "kube-public"}) {
    const Reply reply = Send(Method::kDelete, "/api/v1/namespaces/" + name);
    EXPECT_EQ(Verdict(reply), "403 Forbidden");
    EXPECT_THAT(reply.body, HasSubstr("this namespace may not be deleted"));
  }
}

TEST_P(Conformance, ATerminatingNamespaceRefusesCreates) {
  admin().Delete(NamespacePath());
  const Reply reply = Post(ConfigMap(ns_, "a"));
  EXPECT_EQ(Verdict(reply), "403 Forbidden");
  EXPECT_EQ(StringAt(reply.Json(), "/message"),
            R"(configmaps "a" is forbidden: unable to create new content in namespace )" + ns_ +
                " because it is being terminated");
  EXPECT_EQ(StringAt(reply.Json(), "/details/causes/0/reason"), "NamespaceTerminating");
}

TEST_P(Conformance, ATerminatingNamespaceAllowsUpdatesAndDeletes) {
  CreateConfigMaps({"a"});
  admin().Delete(NamespacePath());
  EXPECT_EQ(Verdict(Send(Method::kPut, ConfigMaps() + "/a", ConfigMap(ns_, "a", 3).body)), "200");
  EXPECT_EQ(Verdict(Send(Method::kDelete, ConfigMaps() + "/a")), "200");
}

TEST_P(Conformance, AMissingNamespaceRefusesCreatesAndListsAsEmpty) {
  const Reply reply = Post(ConfigMap("nowhere", "a"));
  EXPECT_EQ(Verdict(reply), "404 NotFound");
  EXPECT_EQ(StringAt(reply.Json(), "/message"), R"(namespaces "nowhere" not found)");
  EXPECT_THAT(Names(admin().Get(ConfigMap("nowhere", "a").collection)), IsEmpty());
}

TEST_P(Conformance, FinalizeRemovesANamespaceWhateverItHolds) {
  CreateConfigMaps({"a"});
  admin().Put(NamespacePath() + "/finalize",
              WithSpecFinalizers(admin().Delete(NamespacePath()), "[]"));
  EXPECT_FALSE(admin().Exists(NamespacePath()));
  EXPECT_TRUE(admin().Exists(ConfigMaps() + "/a"));
  EXPECT_EQ(Verdict(Send(Method::kDelete, ConfigMaps() + "/a")), "200");
}

TEST_P(Conformance, AForeignSpecFinalizerHoldsANamespace) {
  admin().Put(
      NamespacePath() + "/finalize",
      WithSpecFinalizers(admin().Get(NamespacePath()), R"(["kubernetes","example.com/hold"])"));
  admin().Put(NamespacePath() + "/finalize",
              WithSpecFinalizers(admin().Delete(NamespacePath()), R"(["example.com/hold"])"));
  EXPECT_EQ(JsonAt(admin().Get(NamespacePath()), "/spec/finalizers"), R"(["example.com/hold"])");
}

TEST_P(Conformance, AMetadataFinalizerHoldsAFinalizedNamespace) {
  admin().Patch(NamespacePath(),
                json::parse(R"({"metadata":{"finalizers":["example.com/hold"]}})"));
  admin().Put(NamespacePath() + "/finalize",
              WithSpecFinalizers(admin().Delete(NamespacePath()), "[]"));
  EXPECT_EQ(JsonAt(admin().Get(NamespacePath()), "/spec"), "{}");
  admin().RemoveFinalizers(NamespacePath());
  EXPECT_FALSE(admin().Exists(NamespacePath()));
}

TEST_P(Conformance, FinalizeChecksVersionAndUid) {
  const json::value active = admin().Get(NamespacePath());
  json::value deleted = WithSpecFinalizers(admin().Delete(NamespacePath()), "[]");
  EXPECT_EQ(
      Verdict(Send(Method::kPut, NamespacePath() + "/finalize", WithSpecFinalizers(active, "[]"))),
      "409 Conflict");
  deleted.at_pointer("/metadata/uid") = "another";
  EXPECT_EQ(Verdict(Send(Method::kPut, NamespacePath() + "/finalize", deleted)), "409 Conflict");
}

TEST_P(Conformance, AMinimalFinalizeWipesTheLabels) {
  admin().Patch(NamespacePath(), json::parse(R"({"metadata":{"labels":{"team":"a"}}})"));
  const json::value ns = admin().Put(NamespacePath() + "/finalize", Namespace(ns_).body);
  EXPECT_EQ(JsonAt(ns, "/metadata/labels"), R"({"kubernetes.io/metadata.name":")" + ns_ + "\"}");
}

TEST_P(Conformance, FinalizeIsOnlyForPut) {
  EXPECT_EQ(Verdict(Send(Method::kGet, NamespacePath() + "/finalize")), "405 MethodNotAllowed");
  EXPECT_EQ(Verdict(Send(Method::kPatch, NamespacePath() + "/finalize", json::object())),
            "405 MethodNotAllowed");
}

TEST_P(Conformance, OnlyFinalizeChangesSpecFinalizers) {
  for (const char* subresource : {"", "/status"}) {
    const json::value ns = admin().Put(NamespacePath() + subresource,
                                       WithSpecFinalizers(admin().Get(NamespacePath()), "[]"));
    EXPECT_EQ(JsonAt(ns, "/spec/finalizers"), R"(["kubernetes"])");
  }
}

TEST_P(Conformance, StatusTakesConditionsAndMetadata) {
  json::value ns = admin().Get(NamespacePath());
  ns.at("status").as_object()["conditions"] = json::parse(R"([{"type":"Billed","status":"True"}])");
  ns.at("metadata").as_object()["annotations"] = json::parse(R"({"note":"x"})");
  admin().Put(NamespacePath() + "/status", ns);
  ns = admin().Get(NamespacePath());
  EXPECT_EQ(StringAt(ns, "/status/conditions/0/type"), "Billed");
  EXPECT_EQ(StringAt(ns, "/metadata/annotations/note"), "x");
}

TEST_P(Conformance, StatusCannotReviveANamespace) {
  json::value ns = admin().Delete(NamespacePath());
  ns.at_pointer("/status/phase") = "Active";
  EXPECT_EQ(Verdict(Send(Method::kPut, NamespacePath() + "/status", ns)), "422 Invalid");
}

TEST_P(Conformance, AReusedNameHasANewUid) {
  const json::value old = admin().Delete(NamespacePath());
  admin().Put(NamespacePath() + "/finalize", WithSpecFinalizers(old, "[]"));
  EXPECT_NE(StringAt(admin().Create(Namespace(ns_)), "/metadata/uid"),
            StringAt(old, "/metadata/uid"));
}

TEST_P(Conformance, NamespacesCanBeListedByPhase) {
  const std::string terminating = "/api/v1/namespaces?fieldSelector=status.phase%3DTerminating";
  EXPECT_THAT(Names(admin().Get(terminating)), Not(Contains(ns_)));
  admin().Delete(NamespacePath());
  EXPECT_THAT(Names(admin().Get(terminating)), Contains(ns_));
}

TEST_P(Conformance, TheNamespaceTableShowsThePhase) {
  const auto table = [](const std::string& target) {
    return GetAs("application/json;as=Table;v=v1;g=meta.k8s.io,application/json", target).Json();
  };
  const json::value active = table(NamespacePath());
  EXPECT_THAT(Each(active, "/columnDefinitions", "/name"), ElementsAre("Name", "Status", "Age"));
  EXPECT_THAT(Each(active, "/rows/0/cells", ""),
              ElementsAre(ns_, "Active", testing::EndsWith("s")));
  EXPECT_EQ(StringAt(active, "/rows/0/object/kind"), "PartialObjectMetadata");
  admin().Delete(NamespacePath());
  const json::value listed =
      table("/api/v1/namespaces?includeObject=Object&fieldSelector=metadata.name%3D" + ns_);
  EXPECT_THAT(Each(listed, "/rows", "/cells/1"), ElementsAre("Terminating"));
  EXPECT_EQ(StringAt(listed, "/rows/0/object/kind"), "Namespace");
}

TEST_P(Conformance, ManagedFieldsSayWhoChangedANamespacesConditions) {
  const Object ns = Namespace("conditions-managed");
  admin().Create(ns);
  admin().Patch(
      ns.path() + "/status?fieldManager=writer",
      boost::json::parse(R"({"status":{"conditions":[{"type":"Ready","status":"True"}]}})"));
  const boost::json::value last =
      admin().Get(ns.path()).at_pointer("/metadata/managedFields").as_array().back();
  EXPECT_EQ(last.at("manager"), "writer");
  EXPECT_TRUE(last.at_pointer("/fieldsV1/f:status/f:conditions")
                  .as_object()
                  .contains(R"(k:{"type":"Ready"})"));
}

TEST_P(Conformance, TheFencesObjectsAreStoredOutsideAnyNamespace) {
  for (const auto& [collection, object] : policy::FenceParts()) {
    const std::string path = collection + "/" + policy::kFenceName;
    EXPECT_EQ(Verdict(Send(Method::kGet, path)), "404 NotFound");
    EXPECT_EQ(Send(Method::kPost, collection, object).status, 201);
    EXPECT_EQ(admin().Get(path).at("spec"), object.at("spec"));
    admin().Delete(path);
  }
}

}  // namespace
}  // namespace nsctl::test
