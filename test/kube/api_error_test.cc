#include "kube/api_error.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/status.h"

namespace nsctl::test {
namespace {

absl::Status NotFoundAt(std::string_view target, std::string_view details) {
  return kube::ErrorOfReply(target, 404,
                            fmt::format(R"({{"kind":"Status","details":{{{}}}}})", details));
}

constexpr const char* kNamespaceShop = R"("kind":"namespaces","name":"shop")";

TEST(ApiError, AnObjectIsGoneIfTheStatusNamesIt) {
  for (const auto& [target, details] : std::vector<std::pair<const char*, const char*>>{
           {"/api/v1/namespaces/shop?timeout=60s", kNamespaceShop},
           {"/api/v1/namespaces/shop/finalize", kNamespaceShop},
           {"/api/v1/namespaces/shop/status", kNamespaceShop},
           {"/api/v1/nodes/a", R"("kind":"nodes","name":"a")"},
           {"/api/v1/namespaces/shop/pods/status", R"("kind":"pods","name":"status")"},
           {"/apis/x.io/v1/namespaces/shop/roles/a%3Ab",
            R"("group":"x.io","kind":"roles","name":"a:b")"}}) {
    const absl::Status status = NotFoundAt(target, details);
    EXPECT_TRUE(kube::SaysObjectIsGone(status)) << target;
    EXPECT_FALSE(kube::SaysPathIsNotServed(status)) << target;
  }
}

TEST(ApiError, A404AboutAnotherObjectShowsNeitherAbsenceNorAnUnservedPath) {
  for (const char* target :
       {"/api/v1/namespaces/shop/secrets/shop", "/api/v1/namespaces/shop/secrets",
        "/api/v1/namespaces/shop2", "/apis/x.io/v1/namespaces/shop/namespaces/shop",
        "/apis/x.io/v1/namespaces/shop", "/api/v1/namespaces", "/apis", ""}) {
    const absl::Status status = NotFoundAt(target, kNamespaceShop);
    EXPECT_TRUE(kube::SaysNotFound(status)) << target;
    EXPECT_FALSE(kube::SaysObjectIsGone(status)) << target;
    EXPECT_FALSE(kube::SaysPathIsNotServed(status)) << target;
  }
}

TEST(ApiError, AStatusThatNamesNoObjectIsAboutThePath) {
  const absl::Status status = NotFoundAt("/api/v1/namespaces/shop", "");
  EXPECT_TRUE(kube::SaysPathIsNotServed(status));
  EXPECT_FALSE(kube::SaysObjectIsGone(status));
}

TEST(ApiError, AProxys404SaysNothing) {
  const absl::Status status = kube::ErrorOfReply("/api/v1/namespaces/shop", 404, "no route\n");
  EXPECT_EQ(status.message(), "404 Not Found: no route");
  EXPECT_EQ(kube::HttpCodeOf(status), 404);
  EXPECT_FALSE(kube::SaysNotFound(status));
}

absl::Status Refusal(int code, std::string_view message) {
  return kube::ErrorOfReply("/api/v1/pods", code,
                            fmt::format(R"({{"kind":"Status","message":"{}"}})", message));
}

TEST(ApiError, OnlyTheAuthorizersOwnRefusalIsAMissingRight) {
  const std::string refusal = "pods is forbidden: User job cannot list";
  EXPECT_EQ(kube::MissingRightIn(Refusal(403, refusal)), "User job cannot list");
  for (const absl::Status& other :
       {Refusal(403, "admission webhook a denied the request: " + refusal), Refusal(500, refusal),
        Refusal(403, "pods is forbidden: exceeded quota"), absl::PermissionDeniedError(refusal)}) {
    EXPECT_EQ(kube::MissingRightIn(other), std::nullopt) << other;
  }
}

TEST(ApiError, ItsMeaningSurvivesBeingToldWhatWasAttempted) {
  const absl::Status status =
      text::Cannot("sweep", text::Cannot("list", Refusal(403, "pods is forbidden: User job")));
  EXPECT_TRUE(kube::IsForbidden(status));
  EXPECT_EQ(kube::MissingRightIn(status), "User job");
  EXPECT_FALSE(kube::IsForbidden(absl::PermissionDeniedError("403 Forbidden")));
}

TEST(ApiError, ACacheThatIsStartingIsNoOverload) {
  EXPECT_TRUE(kube::SaysOverloaded(kube::ErrorOfReply("/api", 429, "Too many requests")));
  EXPECT_FALSE(kube::SaysOverloaded(Refusal(429, "storage is (re)initializing")));
}

}  // namespace
}  // namespace nsctl::test
