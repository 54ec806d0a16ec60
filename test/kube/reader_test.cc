#include "kube/reader.h"

#include <gmock/gmock.h>

#include "absl/strings/str_join.h"
#include "kube/json_fields.h"
#include "kube/list_reader.h"

namespace nsctl::test {
namespace {

constexpr std::string_view kTerminatingNamespace = R"({"kind":"Namespace","metadata":{"name":"shop",
    "uid":"u","deletionTimestamp":"then","labels":{"env":"ci","blank":""},"finalizers":["orphan"],
    "managedFields":[{"manager":"kubectl","fieldsV1":{"f:metadata":{}}},
      {"manager":"stock","time":"later","fieldsV1":{"f:status":{"f:conditions":{
        ".":{},"k:{\"type\":\"A\"}":{},"k:{\"type\":\"B\"}":{}}}}}]},
    "spec":{"finalizers":["example.com/other","kubernetes"]},
    "status":{"conditions":[{"type":"A","status":"True","message":"why"}]}})";

TEST(Reader, ReadsANamespacesStateAlsoFromItsEventAndDespiteAnOddValue) {
  const kube::NamespaceState expected{.uid = "u",
                                      .labels = {{"env", "ci"}, {"blank", ""}},
                                      .has_kubernetes_finalizer = true,
                                      .deleted_at = "then",
                                      .other_finalizer = "example.com/other",
                                      .spec_finalizers = {"example.com/other", "kubernetes"},
                                      .metadata_finalizers = {"orphan"},
                                      .conditions = {{"A", "True", "why"}},
                                      .condition_writers = {{"stock", "later", {"A", "B"}}}};
  const std::string plain(kTerminatingNamespace);
  for (const std::string& ns : {plain, "{\"odd\":\"\xff\"," + plain.substr(1)}) {
    EXPECT_EQ(kube::Reader().Namespace(ns), expected);
    EXPECT_EQ(kube::Reader().Event(R"({"type":"MODIFIED","object":)" + ns + "}").value().state,
              expected);
  }
  EXPECT_FALSE(
      kube::Reader().Namespace(R"({"spec":{"finalizers":["other"]}})").has_kubernetes_finalizer);
}

TEST(Reader, HandsOnAnEventsObjectAsItCame) {
  const std::string object = R"({ "metadata" : {"deletionTimestamp":"\u0078"}, "a":[1.50,"}\"{"]})";
  for (const std::string& event :
       {R"({"type":"ADDED","object":)" + object + "}",
        R"( {"object" : )" + object + R"( , "type":"DELETED"} )",
        R"({"a":{"object":{},"b":",{"},"type":"ADDED","object":)" + object + R"(,"z":{}})"}) {
    EXPECT_EQ(kube::Reader().Event(event).value().json, object);
  }
}

std::vector<std::string> ItemsOf(std::string_view list, std::size_t piece) {
  std::vector<std::string> items;
  kube::ListReader reader(
      [&](const kube::ObjectMeta&, std::string_view json) { items.emplace_back(json); });
  for (std::size_t at = 0; at < list.size(); at += piece) {
    EXPECT_EQ(reader.Feed(list.substr(at, piece)), absl::OkStatus());
  }
  EXPECT_EQ(reader.Finish().status(), absl::OkStatus());
  return items;
}

TEST(ListReader, FindsTheItemsWhereverTheEnvelopeHasThem) {
  const std::string item = R"({"metadata":{"name":"a"},"items":[{}]})";
  for (const std::string& list :
       {R"({"apiVersion":"x/v1","items":[)" + item + R"(],"kind":"Herd","metadata":{}})",
        R"({"kind":"XList","a":"\"items\":[","b":{"items":[1]},"c":[[]],"items":[)" + item +
            "]}"}) {
    EXPECT_THAT(ItemsOf(list, 7), testing::ElementsAre(item));
  }
}

TEST(ListReader, ReadsAndCountsTheSameWhereverTheReplyIsCut) {
  const std::string item = R"({"metadata":{"name":"a\\"},"b":["\"}]",{"c":"\\\"{"}]})";
  const std::string list = R"({"kind":"XList","items" : [ )" + item + " , " + item + " ]}\n";
  for (std::size_t piece = 1; piece <= list.size(); ++piece) {
    EXPECT_THAT(ItemsOf(list, piece), testing::ElementsAre(item, item)) << piece;
    kube::ItemCounter counter;
    for (std::size_t at = 0; at < list.size(); at += piece) counter.Feed(list.substr(at, piece));
    EXPECT_EQ(counter.count(), 2) << piece;
  }
}

TEST(ListReader, IsNotMisledByWhatLooksLikeTheNextItem) {
  const std::string plain = R"({"metadata":{"name":"a"}})";
  for (const std::string& odd :
       {std::string(R"({"metadata":{"name":"b"},"parts":[{},{"metadata":{"name":"c"}}]})"),
        std::string(R"({"kind":"X","metadata":{"name":"d"}})")}) {
    const std::vector<std::string> items = {plain, plain, odd, plain, odd, plain};
    const std::string list = R"({"kind":"XList","items":[)" + absl::StrJoin(items, ",") + "]}";
    for (std::size_t piece = 1; piece <= list.size(); ++piece) {
      EXPECT_EQ(ItemsOf(list, piece), items) << piece;
    }
  }
}

TEST(ItemCounter, FindsNoneInWhatIsNotAList) {
  for (const char* reply : {R"({"kind":"Status","details":{"items":[{}]}})", R"({"items":[1,{}]})",
                            R"({"items":null})", "<html>"}) {
    kube::ItemCounter counter;
    counter.Feed(reply);
    EXPECT_EQ(counter.count(), 0) << reply;
  }
}

TEST(ListReader, HoldsBackNothingOfALongList) {
  const std::string item = R"({"metadata":{"name":")" + std::string(1000, 'a') + R"("}},)";
  int read = 0;
  kube::ListReader reader([&](const kube::ObjectMeta&, std::string_view) { ++read; });
  ASSERT_TRUE(reader.Feed(R"({"kind":"XList","items":[)").ok());
  for (int fed = 1; fed <= 1000; ++fed) {
    ASSERT_TRUE(reader.Feed(item).ok());
    ASSERT_EQ(read, fed);
  }
  EXPECT_EQ(reader.Finish().status(), absl::DataLossError("the reply was cut short"));
}

TEST(ListReader, ReadsAnObjectOfManyPieces) {
  const std::string item =
      R"({"metadata":{"name":"a"},"data":")" + std::string(3 << 20, 'x') + "\"}";
  EXPECT_TRUE(ItemsOf(R"({"kind":"XList","items":[)" + item + "," + item + "]}", 16384) ==
              std::vector(2, item));
}

TEST(Reader, AnOddValueCannotFailARead) {
  for (const std::string& odd : std::vector<std::string>{
           "18446744073709552000", "-" + std::string(400, '9'), "1e999", "1e-99999999999",
           "\"\xff\"", "\"\xe2\x82\"", "\"\xed\xa0\x80\"", "{\"\xc0\xaf\":1}", R"("\ud800")",
           R"("\udc00\ud800x")", R"("\ud800\u0041")",
           std::string(10'000, '[') + R"("]")" + std::string(10'000, ']')}) {
    SCOPED_TRACE(odd.substr(0, 30));
    const std::string object = R"({"odd":)" + odd +
                               R"(,"metadata":{"name":"é\ud83d\ude00\\ud800",)"
                               R"("deletionTimestamp":"x","deletionGracePeriodSeconds":30}})";
    const std::string name = "é😀\\ud800";
    const auto event = kube::Reader().Event(R"({"type":"ADDED","object":)" + object + "}");
    ASSERT_TRUE(event.ok()) << event.status();
    EXPECT_EQ(event->meta.name, name);
    EXPECT_TRUE(event->meta.InGracePeriod());
    EXPECT_EQ(event->json, object);
    EXPECT_EQ(kube::TextAt(kube::ParseJson(object), "/metadata/name"), name);
    // However the list is cut, its neighbours are read too.
    const std::vector<std::string> items(3, object);
    const std::string list =
        R"({"kind":"XList","items":[)" + object + "," + object + "," + object + "]}";
    for (const std::size_t piece : {1U, 12U, 15U, 5000U}) EXPECT_EQ(ItemsOf(list, piece), items);
    EXPECT_FALSE(kube::Reader().Object(object.substr(0, object.size() - 1)).ok());
  }
}

}  // namespace
}  // namespace nsctl::test
