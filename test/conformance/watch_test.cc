#include "conformance/conformance.h"

namespace nsctl::test {
namespace {

// Reads a watch until `count` events have come, or the server ends it.
json::array WatchEvents(AdminClient& admin, const std::string& target, std::size_t count,
                        const std::string& accept = "application/json") {
  json::array events;
  std::string unread;
  bool ended = false;
  const Handle watch = admin.loop().connection().transport->Send(
      {.target = target + "&watch=true", .accept = accept, .timeout = kPatience, .is_watch = true},
      {.on_head = [](const ResponseHead& head) { EXPECT_EQ(head.status, 200); },
       .on_data =
           [&](std::string_view data) {
             unread += data;
             for (std::size_t end = 0; (end = unread.find('\n')) != std::string::npos;
                  unread.erase(0, end + 1)) {
               if (events.size() < count) events.push_back(json::parse(unread.substr(0, end)));
             }
           },
       .on_end =
           [&](const absl::Status& status) {
             EXPECT_EQ(status, absl::OkStatus());
             ended = true;
           }});
  admin.loop().RunUntil([&] { return ended || events.size() == count; });
  return events;
}

std::string FromNow(AdminClient& admin, const std::string& collection) {
  return collection +
         "?resourceVersion=" + StringAt(admin.Get(collection), "/metadata/resourceVersion");
}

TEST_P(Conformance, AWatchWithoutAVersionStartsWithWhatExists) {
  CreateConfigMaps({"a", "b"});
  const json::array events = WatchEvents(admin(), ConfigMaps() + "?", 2);
  EXPECT_THAT(Each(events, "", "/type"), ElementsAre("ADDED", "ADDED"));
  EXPECT_EQ(StringAt(events, "/0/object/kind"), "ConfigMap");
}

TEST_P(Conformance, AWatchReplaysChangesInOrder) {
  CreateConfigMaps({"old"});
  const std::string target = FromNow(admin(), ConfigMaps());
  CreateConfigMaps({"a"});
  admin().Put(ConfigMaps() + "/a", ConfigMap(ns_, "a", 3).body);
  admin().Delete(ConfigMaps() + "/a");
  const json::array events = WatchEvents(admin(), target, 3);
  EXPECT_THAT(Each(events, "", "/type"), ElementsAre("ADDED", "MODIFIED", "DELETED"));
  EXPECT_GT(std::stoll(StringAt(events, "/2/object/metadata/resourceVersion")),
            std::stoll(StringAt(events, "/1/object/metadata/resourceVersion")));
}

TEST_P(Conformance, LeavingASelectorLooksLikeDeletion) {
  const std::string target = FromNow(admin(), ConfigMaps()) + "&labelSelector=id%3Da";
  CreateConfigMaps({"b", "a"});
  admin().Patch(ConfigMaps() + "/a", json::parse(R"({"metadata":{"labels":{"id":"z"}}})"));
  const json::array events = WatchEvents(admin(), target, 2);
  EXPECT_THAT(Each(events, "", "/type"), ElementsAre("ADDED", "DELETED"));
  EXPECT_THAT(Each(events, "", "/object/metadata/labels/id"), ElementsAre("a", "a"));
}

TEST_P(Conformance, ANamespaceEntersAndLeavesAWatchOnItsPhase) {
  const std::string target =
      FromNow(admin(), "/api/v1/namespaces") + "&fieldSelector=status.phase%3DTerminating";
  json::value ns = admin().Delete(NamespacePath());
  ns.at("spec") = json::object();
  admin().Put(NamespacePath() + "/finalize", ns);
  const json::array events = WatchEvents(admin(), target, 2);
  EXPECT_THAT(Each(events, "", "/type"), ElementsAre("ADDED", "DELETED"));
  EXPECT_EQ(JsonAt(events, "/1/object/spec/finalizers"), R"(["kubernetes"])");
}

TEST_P(Conformance, AWatchCanSendMetadataOnly) {
  CreateConfigMaps({"a"});
  const json::array events = WatchEvents(admin(), ConfigMaps() + "?", 1, kMetadataAccept);
  EXPECT_EQ(StringAt(events, "/0/object/kind"), "PartialObjectMetadata");
  EXPECT_EQ(JsonAt(events, "/0/object/data"), "absent");
}

TEST_P(Conformance, AWatchEndsCleanlyAtItsTimeout) {
  EXPECT_THAT(WatchEvents(admin(), ConfigMaps() + "?timeoutSeconds=1", 1), IsEmpty());
}

TEST_P(Conformance, ABookmarkComesBeforeTheTimeout) {
  const json::array events =
      WatchEvents(admin(), ConfigMaps() + "?allowWatchBookmarks=true&timeoutSeconds=4", 1);
  EXPECT_THAT(Each(events, "", "/type"), ElementsAre("BOOKMARK"));
  EXPECT_NE(StringAt(events, "/0/object/metadata/resourceVersion"), "");
}

TEST_P(Conformance, InitialEventsEndWithABookmark) {
  CreateConfigMaps({"a"});
  const json::array events = WatchEvents(
      admin(),
      ConfigMaps() +
          "?sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true",
      2);
  EXPECT_THAT(Each(events, "", "/type"), ElementsAre("ADDED", "BOOKMARK"));
  EXPECT_EQ(StringAt(events, "/1/object/metadata/annotations/k8s.io~1initial-events-end"), "true");
}

TEST_P(Conformance, AWatchFromBeforeItsHistoryGets410AsAnEvent) {
  // A new type's history starts when it is installed.
  const std::string group = Unique("g") + ".example.com";
  admin().InstallCrds({Crd(group, "Widget")});
  const Object widget = CustomObject(group, "Widget", ns_, "a");
  ASSERT_TRUE(
      WaitFor([&] { return Send(Method::kGet, widget.collection + "?resourceVersion=0").ok(); }));
  const json::array events = WatchEvents(admin(), widget.collection + "?resourceVersion=2", 2);
  EXPECT_THAT(Each(events, "", "/type"), ElementsAre("ERROR"));
  EXPECT_EQ(JsonAt(events, "/0/object/code"), "410");
  EXPECT_EQ(StringAt(events, "/0/object/reason"), "Expired");
}

}  // namespace
}  // namespace nsctl::test
