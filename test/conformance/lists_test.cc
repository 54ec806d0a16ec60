#include "conformance/conformance.h"

namespace nsctl::test {
namespace {

TEST_P(Conformance, AListIsSortedAndItsItemsNameNoKind) {
  CreateConfigMaps({"b", "a", "a-b"});
  const json::value list = admin().Get(ConfigMaps());
  EXPECT_EQ(StringAt(list, "/kind"), "ConfigMapList");
  EXPECT_THAT(Names(list), ElementsAre("a", "a-b", "b"));
  EXPECT_EQ(JsonAt(list, "/items/0/kind"), "absent");
}

TEST_P(Conformance, AClusterWideListIsInTheOrderOfStorageKeys) {
  admin().Create(Namespace(ns_ + "-x"));
  admin().CreateAll({ConfigMap(ns_, ns_), ConfigMap(ns_ + "-x", ns_)});
  const json::value list = admin().Get("/api/v1/configmaps?fieldSelector=metadata.name%3D" + ns_);
  EXPECT_THAT(Each(list, "/items", "/metadata/namespace"), ElementsAre(ns_ + "-x", ns_));
}

TEST_P(Conformance, PagesCountWhatRemains) {
  CreateConfigMaps({"a", "b", "c", "d", "e"});
  std::vector<std::string> remaining;
  std::string token;
  do {
    const json::value page = admin().Get(ConfigMaps() + "?limit=2&continue=" + token);
    remaining.push_back(JsonAt(page, "/metadata/remainingItemCount"));
    token = StringAt(page, "/metadata/continue");
  } while (!token.empty());
  EXPECT_THAT(remaining, ElementsAre("3", "1", "absent"));
}

TEST_P(Conformance, AFullLastPageHasNoContinue) {
  CreateConfigMaps({"a", "b"});
  EXPECT_EQ(StringAt(admin().Get(ConfigMaps() + "?limit=2"), "/metadata/continue"), "");
}

TEST_P(Conformance, LaterPagesShowTheFirstPagesSnapshot) {
  CreateConfigMaps({"a", "b", "d"});
  const json::value first = admin().Get(ConfigMaps() + "?limit=1");
  admin().Delete(ConfigMaps() + "/b");
  CreateConfigMaps({"c"});
  const json::value rest =
      admin().Get(ConfigMaps() + "?limit=9&continue=" + StringAt(first, "/metadata/continue"));
  EXPECT_THAT(Names(rest), ElementsAre("b", "d"));
  EXPECT_EQ(StringAt(rest, "/metadata/resourceVersion"),
            StringAt(first, "/metadata/resourceVersion"));
}

TEST_P(Conformance, AnExactVersionShowsThePast) {
  const std::string version =
      StringAt(admin().Create(ConfigMap(ns_, "a")), "/metadata/resourceVersion");
  CreateConfigMaps({"b"});
  EXPECT_THAT(
      Names(admin().Get(ConfigMaps() + "?resourceVersionMatch=Exact&resourceVersion=" + version)),
      ElementsAre("a"));
}

TEST_P(Conformance, ASelectorHidesTheRemainingCount) {
  CreateConfigMaps({"a", "b", "c"});
  const json::value page = admin().Get(ConfigMaps() + "?limit=1&labelSelector=id");
  EXPECT_NE(StringAt(page, "/metadata/continue"), "");
  EXPECT_EQ(JsonAt(page, "/metadata/remainingItemCount"), "absent");
}

TEST_P(Conformance, LabelSelectorsTakeEveryOperator) {
  CreateConfigMaps({"a", "b"});
  admin().Create(ConfigMap(ns_, "c"));
  const auto selected = [&](const std::string& selector) {
    return Names(admin().Get(ConfigMaps() + "?labelSelector=" + selector));
  };
  EXPECT_THAT(selected("id%3D%3Da"), ElementsAre("a"));
  EXPECT_THAT(selected("id!%3Da"), ElementsAre("b", "c"));
  EXPECT_THAT(selected("id+in+(a,+b)"), ElementsAre("a", "b"));
  EXPECT_THAT(selected("id+notin+(a,b)"), ElementsAre("c"));
  EXPECT_THAT(selected("!id"), ElementsAre("c"));
  EXPECT_THAT(selected("id,id!%3Db"), ElementsAre("a"));
}

TEST_P(Conformance, NamespacesCanBeListedByName) {
  admin().Create(Namespace(ns_ + "-more"));
  const std::string path = "/api/v1/namespaces?labelSelector=kubernetes.io/metadata.name+in+(" +
                           ns_ + ",kube,kube-system," + ns_ + ")";
  EXPECT_THAT(Names(admin().Get(path)), testing::UnorderedElementsAre(ns_, "kube-system"));
}

TEST_P(Conformance, PodsCanBeListedByNode) {
  admin().CreateAll({Pod(ns_, "a", "node"), Pod(ns_, "b")});
  EXPECT_THAT(Names(admin().Get(NamespacePath() + "/pods?fieldSelector=spec.nodeName%3Dnode")),
              ElementsAre("a"));
}

TEST_P(Conformance, EventsCanBeListedByReason) {
  for (const char* name : {"a", "b"}) {
    admin().Create(MakeObject("v1", "Event", "events", ns_, name)
                       .With("/reason", name)
                       .With("/involvedObject/namespace", ns_.c_str()));
  }
  EXPECT_THAT(Names(admin().Get(NamespacePath() + "/events?fieldSelector=reason%3Da")),
              ElementsAre("a"));
}

TEST_P(Conformance, MalformedListOptionsAreRefused) {
  for (const char* query : {"?continue=nonsense", "?limit=many", "?labelSelector=id+in+(a",
                            "?labelSelector=id+in+(a-)", "?fieldSelector=data.key%3Dx"}) {
    EXPECT_EQ(Verdict(Send(Method::kGet, ConfigMaps() + query)), "400 BadRequest") << query;
  }
}

TEST_P(Conformance, AMetadataListLeavesTheDataOut) {
  CreateConfigMaps({"a"});
  const json::value list = GetAs(std::string(kMetadataListAccept), ConfigMaps()).Json();
  EXPECT_EQ(StringAt(list, "/apiVersion"), "meta.k8s.io/v1");
  EXPECT_EQ(StringAt(list, "/items/0/kind"), "PartialObjectMetadata");
  EXPECT_EQ(StringAt(list, "/items/0/metadata/labels/id"), "a");
  EXPECT_EQ(JsonAt(list, "/items/0/data"), "absent");
}

TEST_P(Conformance, AnEmptyMetadataListHasNullItems) {
  EXPECT_EQ(JsonAt(GetAs(std::string(kMetadataListAccept), ConfigMaps()).Json(), "/items"), "null");
  EXPECT_EQ(JsonAt(admin().Get(ConfigMaps()), "/items"), "[]");
}

TEST_P(Conformance, OneObjectCanBeReadAsMetadata) {
  CreateConfigMaps({"a"});
  const json::value object = GetAs(kMetadataAccept, ConfigMaps() + "/a").Json();
  EXPECT_EQ(StringAt(object, "/kind"), "PartialObjectMetadata");
  EXPECT_EQ(JsonAt(object, "/data"), "absent");
}

TEST_P(Conformance, AFormThatDoesNotFitIsNotAcceptable) {
  CreateConfigMaps({"a"});
  EXPECT_EQ(Verdict(GetAs(kMetadataAccept, ConfigMaps())), "406 NotAcceptable");
  EXPECT_EQ(Verdict(GetAs(std::string(kMetadataListAccept), ConfigMaps() + "/a")),
            "406 NotAcceptable");
  EXPECT_EQ(GetAs("text/csv", ConfigMaps()).status, 406);
}

}  // namespace
}  // namespace nsctl::test
