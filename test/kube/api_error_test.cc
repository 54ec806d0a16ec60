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

}  // namespace
}  // namespace nsctl::test
