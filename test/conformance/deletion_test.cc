#include "conformance/conformance.h"

namespace nsctl::test {
namespace {

TEST_P(Conformance, DeleteAnswersWithAStatus) {
  const json::value created = admin().Create(ConfigMap(ns_, "a"));
  const json::value status = admin().Delete(ConfigMaps() + "/a");
  EXPECT_EQ(StringAt(status, "/status"), "Success");
  EXPECT_EQ(StringAt(status, "/details/uid"), StringAt(created, "/metadata/uid"));
  EXPECT_EQ(Verdict(Send(Method::kDelete, ConfigMaps() + "/a")), "404 NotFound");
}

TEST_P(Conformance, DeleteHonoursPreconditions) {
  const std::string uid = StringAt(admin().Create(ConfigMap(ns_, "a")), "/metadata/uid");
  const auto delete_if = [&](const char* field, const std::string& value) {
    json::object options;
    options["preconditions"].emplace_object()[field] = value;
    return Verdict(Send(Method::kDelete, ConfigMaps() + "/a", options));
  };
  EXPECT_EQ(delete_if("uid", "another"), "409 Conflict");
  EXPECT_EQ(delete_if("resourceVersion", "1"), "409 Conflict");
  EXPECT_EQ(delete_if("uid", uid), "200");
}

TEST_P(Conformance, AFinalizerHoldsAnObjectUntilItIsPatchedAway) {
  admin().Create(ConfigMap(ns_, "a").WithFinalizer(kHeld));
  const json::value held = admin().Delete(ConfigMaps() + "/a");
  EXPECT_NE(StringAt(held, "/metadata/deletionTimestamp"), "");
  EXPECT_EQ(JsonAt(held, "/metadata/deletionGracePeriodSeconds"), "0");
  admin().RemoveFinalizers(ConfigMaps() + "/a");
  EXPECT_FALSE(admin().Exists(ConfigMaps() + "/a"));
}

TEST_P(Conformance, DeletingAHeldObjectAgainChangesNothing) {
  admin().Create(ConfigMap(ns_, "a").WithFinalizer(kHeld));
  const json::value held = admin().Delete(ConfigMaps() + "/a");
  admin().Delete(ConfigMaps() + "/a");
  EXPECT_EQ(admin().Get(ConfigMaps() + "/a"), held);
}

TEST_P(Conformance, ADeletedObjectTakesNoNewFinalizer) {
  admin().Create(ConfigMap(ns_, "a").WithFinalizer(kHeld));
  admin().Delete(ConfigMaps() + "/a");
  EXPECT_EQ(Verdict(Send(Method::kPatch, ConfigMaps() + "/a",
                         json::parse(R"({"metadata":{"finalizers":["example.com/new"]}})"))),
            "422 Invalid");
}

TEST_P(Conformance, BackgroundDeletionClearsTheForegroundFinalizer) {
  CreateConfigMaps({"a"});
  const json::value held = admin().Delete(ConfigMaps() + "/a?propagationPolicy=Foreground");
  EXPECT_EQ(JsonAt(held, "/metadata/finalizers"), R"(["foregroundDeletion"])");
  admin().Delete(ConfigMaps() + "/a?propagationPolicy=Background");
  EXPECT_FALSE(admin().Exists(ConfigMaps() + "/a"));
}

TEST_P(Conformance, AnUnscheduledPodGoesAtOnce) {
  admin().Create(Pod(ns_, "a"));
  EXPECT_EQ(StringAt(admin().Delete(Pod(ns_, "a").path()), "/kind"), "Pod");
  EXPECT_FALSE(admin().Exists(Pod(ns_, "a").path()));
}

TEST_P(Conformance, AScheduledPodStaysUntilDeletedWithoutGrace) {
  const Object pod = Pod(ns_, "a", "node").With("/spec/terminationGracePeriodSeconds", 40);
  admin().Create(pod);
  EXPECT_EQ(JsonAt(admin().Delete(pod.path()), "/metadata/deletionGracePeriodSeconds"), "40");
  EXPECT_TRUE(admin().Exists(pod.path()));
  admin().Delete(pod.path() + "?gracePeriodSeconds=0");
  EXPECT_FALSE(admin().Exists(pod.path()));
}

TEST_P(Conformance, AGracePeriodCanOnlyShrink) {
  const Object pod = Pod(ns_, "a", "node");
  admin().Create(pod);
  const auto grace_after = [&](const std::string& seconds) {
    return JsonAt(admin().Delete(pod.path() + "?gracePeriodSeconds=" + seconds),
                  "/metadata/deletionGracePeriodSeconds");
  };
  EXPECT_EQ(grace_after("600"), "600");
  EXPECT_EQ(grace_after("900"), "600");
  EXPECT_EQ(grace_after("300"), "300");
}

TEST_P(Conformance, AFinishedPodGoesAtOnce) {
  const Object pod = Pod(ns_, "a", "node");
  admin().Create(pod);
  admin().Patch(pod.path() + "/status", json::parse(R"({"status":{"phase":"Succeeded"}})"));
  admin().Delete(pod.path());
  EXPECT_FALSE(admin().Exists(pod.path()));
}

TEST_P(Conformance, DroppingAPodsFinalizerDoesNotEndItsGracePeriod) {
  const Object pod = Pod(ns_, "a", "node").WithFinalizer(kHeld);
  admin().Create(pod);
  admin().Delete(pod.path() + "?gracePeriodSeconds=600");
  admin().RemoveFinalizers(pod.path());
  EXPECT_TRUE(admin().Exists(pod.path()));
}

TEST_P(Conformance, AClaimIsProtectedFromItsCreation) {
  const Object claim = PersistentVolumeClaim(ns_, "a");
  EXPECT_EQ(JsonAt(admin().Create(claim), "/metadata/finalizers"),
            R"(["kubernetes.io/pvc-protection"])");
  admin().Delete(claim.path());
  EXPECT_TRUE(admin().Exists(claim.path()));
}

TEST_P(Conformance, DeleteCollectionReturnsTheItemsAsTheyWere) {
  CreateConfigMaps({"a"});
  admin().Create(ConfigMap(ns_, "b").WithFinalizer(kHeld));
  const json::value deleted = admin().Delete(ConfigMaps());
  EXPECT_THAT(Names(deleted), ElementsAre("a", "b"));
  EXPECT_EQ(JsonAt(deleted, "/items/1/metadata/deletionTimestamp"), "absent");
  EXPECT_THAT(Names(admin().Get(ConfigMaps())), ElementsAre("b"));
}

TEST_P(Conformance, DeleteCollectionSparesANeighbouringNamespace) {
  admin().Create(Namespace(ns_ + "-x"));
  admin().Create(ConfigMap(ns_ + "-x", "a"));
  EXPECT_THAT(Names(admin().Delete(ConfigMaps())), IsEmpty());
  EXPECT_TRUE(admin().Exists(ConfigMap(ns_ + "-x", "a").path()));
}

TEST_P(Conformance, DeleteCollectionHonoursSelectors) {
  CreateConfigMaps({"a", "b", "c"});
  admin().Delete(ConfigMaps() + "?labelSelector=id%3Da");
  admin().Delete(ConfigMaps() + "?fieldSelector=metadata.name%3Dc");
  EXPECT_THAT(Names(admin().Get(ConfigMaps())), ElementsAre("b"));
}

TEST_P(Conformance, DeleteCollectionWithALimitDeletesOnePage) {
  CreateConfigMaps({"a", "b", "c"});
  const json::value page = admin().Delete(ConfigMaps() + "?limit=2&timeout=20s");
  EXPECT_THAT(Names(page), ElementsAre("a", "b"));
  EXPECT_NE(StringAt(page, "/metadata/continue"), "");
  EXPECT_EQ(JsonAt(page, "/metadata/remainingItemCount"), "1");
  EXPECT_THAT(Names(admin().Get(ConfigMaps())), ElementsAre("c"));
}

TEST_P(Conformance, DeleteCollectionTakesAListsContinueToken) {
  CreateConfigMaps({"a", "b", "c", "d", "e"});
  const std::string token = StringAt(admin().Get(ConfigMaps() + "?limit=2"), "/metadata/continue");
  EXPECT_THAT(Names(admin().Delete(ConfigMaps() + "?limit=2&continue=" + token)),
              ElementsAre("c", "d"));
  EXPECT_THAT(Names(admin().Get(ConfigMaps())), ElementsAre("a", "b", "e"));
}

TEST_P(Conformance, DeleteCollectionFromTheCacheIgnoresTheLimit) {
  CreateConfigMaps({"a", "b", "c"});
  ASSERT_TRUE(
      WaitFor([&] { return Names(admin().Get(ConfigMaps() + "?resourceVersion=0")).size() == 3; }));
  const json::value options = {{"propagationPolicy", "Background"}};
  EXPECT_THAT(Names(admin().Delete(ConfigMaps() + "?resourceVersion=0&limit=1", options)),
              ElementsAre("a", "b", "c"));
  EXPECT_THAT(Names(admin().Get(ConfigMaps())), IsEmpty());
}

TEST_P(Conformance, WithoutABodyTheListsVersionBecomesAPrecondition) {
  CreateConfigMaps({"a"});
  ASSERT_TRUE(
      WaitFor([&] { return !Names(admin().Get(ConfigMaps() + "?resourceVersion=0")).empty(); }));
  EXPECT_EQ(Verdict(Send(Method::kDelete, ConfigMaps() + "?resourceVersion=0")), "409 Conflict");
}

TEST_P(Conformance, DeleteCollectionCanAnswerWithMetadataOnly) {
  CreateConfigMaps({"a"});
  const Reply reply = admin().Send({.method = Method::kDelete,
                                    .target = ConfigMaps(),
                                    .accept = std::string(kMetadataListAccept)});
  EXPECT_EQ(StringAt(reply.Json(), "/kind"), "PartialObjectMetadataList");
  EXPECT_THAT(Names(reply.Json()), ElementsAre("a"));
}

TEST_P(Conformance, DeleteCollectionNeverSpansNamespaces) {
  EXPECT_EQ(Verdict(Send(Method::kDelete, "/api/v1/configmaps?labelSelector=no-such-label")),
            "405 MethodNotAllowed");
  EXPECT_EQ(Verdict(Send(Method::kDelete, "/api/v1/namespaces?labelSelector=no-such-label")),
            "405 MethodNotAllowed");
}

TEST_P(Conformance, AWrongMetadataFormIsRefusedOnlyAfterTheDelete) {
  CreateConfigMaps({"a"});
  EXPECT_EQ(Verdict(admin().Send(
                {.method = Method::kDelete, .target = ConfigMaps(), .accept = kMetadataAccept})),
            "406 NotAcceptable");
  EXPECT_FALSE(admin().Exists(ConfigMaps() + "/a"));
}

}  // namespace
}  // namespace nsctl::test
