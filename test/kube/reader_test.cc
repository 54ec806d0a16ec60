#include "kube/reader.h"

#include <gmock/gmock.h>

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

}  // namespace
}  // namespace nsctl::test
