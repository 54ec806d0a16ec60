#include "kube/reader.h"

#include <gmock/gmock.h>

#include "kube/json_fields.h"

namespace nsctl::test {
namespace {

kube::NamespaceState WithConditions(const std::string& conditions) {
  return kube::Reader().Namespace(R"({"status":{"conditions":[)" + conditions + "]}}");
}

TEST(Reader, ReadsANamespacesState) {
  const auto epoch = std::chrono::system_clock::time_point();
  EXPECT_EQ(kube::Reader().Namespace(R"({"metadata":{"labels":{"env":"ci","blank":""},
      "creationTimestamp":"1970-01-01T00:00:01Z","deletionTimestamp":"1970-01-01T00:01:00Z"},
      "spec":{"finalizers":["example.com/other","kubernetes"]}})"),
            (kube::NamespaceState{.labels = {{"env", "ci"}, {"blank", ""}},
                                  .has_our_finalizer = true,
                                  .created_at = epoch + std::chrono::seconds(1),
                                  .deleted_at = epoch + std::chrono::minutes(1)}));
  EXPECT_EQ(WithConditions(R"({"type":"OtherFailure","status":"True"})"), kube::NamespaceState());
}

TEST(Reader, ComparesConditionsWithoutTheirTimesOrOrder) {
  const std::string remaining = R"({"type":"NamespaceContentRemaining","status":"True")";
  const std::string failure = R"({"type":"NamespaceDeletionContentFailure","status":)";
  const auto waiting = WithConditions(remaining + "}," + failure + R"("False"})");
  EXPECT_FALSE(waiting.reports_failure);
  EXPECT_EQ(waiting,
            WithConditions(failure + R"("False","lastTransitionTime":"now"},)" + remaining + "}"));
  EXPECT_NE(waiting, WithConditions(remaining + R"(,"message":"2"},)" + failure + R"("False"})"));
  EXPECT_TRUE(WithConditions(failure + R"("True"})").reports_failure);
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
    EXPECT_FALSE(kube::Reader().Object(object.substr(0, object.size() - 1)).ok());
  }
}

}  // namespace
}  // namespace nsctl::test
