#include "kube/reader.h"

#include <gmock/gmock.h>

#include "kube/json_fields.h"
#include "kube/list_reader.h"

namespace nsctl::test {
namespace {

TEST(Reader, ReadsANamespacesState) {
  EXPECT_EQ(kube::Reader().Namespace(R"({"metadata":{"labels":{"env":"ci","blank":""}},
      "spec":{"finalizers":["example.com/other","kubernetes"]}})"),
            (kube::NamespaceState{.labels = {{"env", "ci"}, {"blank", ""}},
                                  .has_our_finalizer = true,
                                  .other_finalizer = "example.com/other"}));
  EXPECT_EQ(kube::Reader().Namespace(R"({"spec":{"finalizers":["other"]}})"),
            kube::NamespaceState{.other_finalizer = "other"});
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

TEST(ListReader, HoldsBackLittleOfALongList) {
  const std::string item = R"({"metadata":{"name":")" + std::string(1000, 'a') + R"("}},)";
  int read = 0;
  kube::ListReader reader([&](const kube::ObjectMeta&, std::string_view) { ++read; });
  ASSERT_TRUE(reader.Feed(R"({"kind":"XList","items":[)").ok());
  for (int fed = 1; fed <= 1000; ++fed) {
    ASSERT_TRUE(reader.Feed(item).ok());
    ASSERT_LE(fed - read, 64);
  }
  EXPECT_EQ(reader.Finish().status(), absl::DataLossError("the reply was cut short"));
}

TEST(ListReader, ReadsAnObjectOfManyBatches) {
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
    EXPECT_TRUE(event->meta.in_grace_period);
    for (const std::string& json : {object, event->json}) {
      EXPECT_EQ(kube::TextAt(kube::ParseJson(json), "/metadata/name"), name);
    }
    // However the list is cut, its neighbours are read too.
    const std::vector<std::string> items(3, object);
    for (const std::size_t room : {1U, 12U, 15U, 5000U}) {
      const std::string head =
          R"({"kind":"XList","items":[)" + std::string((64 << 10) - 25 - room, ' ');
      EXPECT_EQ(ItemsOf(head + object + "," + object + "," + object + "]}", 1024), items);
    }
    EXPECT_FALSE(kube::Reader().Object(object.substr(0, object.size() - 1)).ok());
  }
}

}  // namespace
}  // namespace nsctl::test
