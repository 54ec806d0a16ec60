// The cluster that the tools are tried on.
#pragma once

#include <gmock/gmock.h>

#include "nsctl/fake/http_server.h"

#define EXPECT_DONE(call) EXPECT_EQ(call, absl::OkStatus())

namespace compat {

// "shop" is active. "held" is terminating, and a finalizer keeps its config map. "lost" was
// finalized over its secret.
inline std::unique_ptr<nsctl::fake::HttpServer> StartWorld() {
  using nsctl::Method;
  auto server = nsctl::fake::HttpServer::Start().value();
  server->With([](nsctl::fake::ApiServer& api) {
    EXPECT_DONE(api.CreateE2eNamespace("shop"));
    EXPECT_DONE(api.Patch("namespaces", "", "shop", R"({"metadata":{"labels":{"env":"ci"}}})"));
    EXPECT_DONE(api.CreateNamespace("held"));
    EXPECT_DONE(api.Create("configmaps", "held", "kept",
                           R"({"metadata":{"finalizers":["example.com/hold"]}})"));
    EXPECT_DONE(api.Delete("configmaps", "held", "kept"));
    EXPECT_DONE(api.DeleteNamespace("held"));
    EXPECT_DONE(api.CreateNamespace("lost"));
    EXPECT_DONE(api.Create("secrets", "lost", "left"));
    EXPECT_DONE(api.DeleteNamespace("lost"));
    std::string lost = api.Call(Method::kGet, "/api/v1/namespaces/lost").body;
    const std::string_view finalizer = R"("kubernetes")";
    lost.erase(lost.find(finalizer), finalizer.size());
    EXPECT_EQ(api.Call(Method::kPut, "/api/v1/namespaces/lost/finalize", lost).status, 200);
  });
  return server;
}

}  // namespace compat
