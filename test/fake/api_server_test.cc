#include "fake/rig.h"

namespace nsctl::fake {
namespace {

TEST(ApiServer, AnE2eNamespaceHoldsFourteenObjectsThatCanLeak) {
  Rig rig;
  Ok(rig.server.CreateE2eNamespace("e2e"));
  EXPECT_EQ(rig.server.CountObjects({}, "e2e"), 14);
  EXPECT_EQ(rig.server.CountObjects("events.events.k8s.io"), 5);
  Ok(rig.server.DeleteNamespace("e2e"));
  EXPECT_EQ(rig.server.CountTerminatingNamespaces(), 1);
  EXPECT_EQ(rig.server.CountLeakedObjects(), 0);
  rig.server.Call(Method::kPut, "/api/v1/namespaces/e2e/finalize",
                  R"({"metadata":{"name":"e2e"}})");
  EXPECT_FALSE(rig.server.HasNamespace("e2e"));
  EXPECT_EQ(rig.server.CountLeakedObjects(), 14);
}

TEST(ApiServer, CountsRequestsByClientVerbAndResource) {
  Rig rig;
  rig.Get(kShopConfigMaps);
  rig.Get("/apis");
  rig.Send(Method::kDelete, kShopConfigMaps);
  EXPECT_EQ(rig.server.CountRequests(), 3);
  EXPECT_EQ(rig.server.CountRequests({.resource = "configmaps"}), 2);
  EXPECT_EQ(rig.server.CountRequests({.verb = Verb::kGet, .resource = "discovery"}), 1);
  EXPECT_EQ(rig.server.CountRequests({.client = "another"}), 0);
}

TEST(ApiServer, TheKubeletFinishesAPodAndItsClaimFollows) {
  Rig rig;
  Ok(rig.server.Create("persistentvolumeclaims", "shop", "data"));
  Ok(rig.server.Create(
      "pods", "shop", "web",
      R"({"spec":{"nodeName":"a","volumes":[{"persistentVolumeClaim":{"claimName":"data"}}]}})"));
  Ok(rig.server.Delete("persistentvolumeclaims", "shop", "data"));
  Ok(rig.server.Delete("pods", "shop", "web"));
  rig.clock->RunFor(1s);
  EXPECT_EQ(rig.server.CountObjects(), 2);
  rig.clock->RunFor(2s);
  EXPECT_EQ(rig.server.CountObjects(), 0);
}

TEST(ApiServer, ServesOnlyTheChosenTypesAndDiscovery) {
  Rig rig({.builtin_resources = {"secrets"}, .aggregated_discovery = false});
  EXPECT_EQ(rig.Get("/api/v1/secrets").status, 200);
  EXPECT_EQ(rig.Get("/api/v1/configmaps").status, 404);
  EXPECT_THAT(
      rig.SendAll({{.target = "/apis",
                    .accept =
                        "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"}})[0]
          .body,
      HasSubstr("APIGroupList"));
}

TEST(ApiServer, SaysWhatItDoesNotImplement) {
  Rig rig;
  rig.AddConfigMaps(1);
  for (const Request& request : std::vector<Request>{
           {.target = "/openapi/v3"},
           {.target = "/api/v1/namespaces/shop/pods/a/log"},
           {.method = Method::kPost, .target = "/api/v1/namespaces/shop/bindings", .body = "{}"},
           {.method = Method::kPatch,
           .target = std::string(kShopConfigMaps) + "/c0",
           .content_type = "application/strategic-merge-patch+json",
           .body = "{}"}}) {
    EXPECT_THAT(rig.SendAll({request})[0].body, HasSubstr("the fake apiserver does not implement"))
        << request.target;
  }
}

TEST(ApiServer, RefusesOversizedDeepAndMalformedBodies) {
  Rig rig;
  EXPECT_EQ(rig.Send(Method::kPost, kShopConfigMaps, std::string(4 << 20, ' ')).status, 413);
  EXPECT_EQ(rig.Send(Method::kPost, kShopConfigMaps, std::string(100'000, '[')).status, 400);
  EXPECT_EQ(rig.SendAll({{.method = Method::kPost,
                          .target = kShopConfigMaps,
                          .content_type = "application/vnd.kubernetes.protobuf",
                          .body = std::string("k8s\0\x0a\x7f", 6)}})[0]
                .status,
            400);
  EXPECT_TRUE(absl::IsInvalidArgument(rig.server.Create("configmaps", "shop", "a", "nonsense")));
  EXPECT_TRUE(absl::IsNotFound(rig.server.Create("nothings", "shop", "a")));
}

TEST(ApiServer, AnErrorThatQuotesInvalidUtf8IsStillAStatus) {
  Rig rig;
  EXPECT_TRUE(absl::IsNotFound(rig.server.Delete("configmaps", "shop", "\xff")));
  EXPECT_FALSE(rig.server.CreateNamespace("\xff").ok());
}

TEST(ApiServer, AConnectionMayOutliveIt) {
  const auto clock = std::make_shared<VirtualClock>();
  std::optional<ApiServer> server(std::in_place, clock);
  const Connection connection = server->Connect();
  OpenWatch before(connection, "/api/v1/pods?watch=1");
  clock->RunFor(1s);
  server.reset();
  OpenWatch after(connection, "/api/v1/pods?watch=1");
  clock->RunFor(1s);
  EXPECT_EQ(before.end, absl::StatusCode::kUnavailable);
  EXPECT_EQ(after.end, absl::StatusCode::kUnavailable);
}

TEST(ApiServer, NoCallbackFollowsOneThatDropsItsHandle) {
  Rig rig;
  Handle call;
  int callbacks = 0;
  const auto drop = [&](const auto&) {
    call.Reset();
    ++callbacks;
  };
  call = rig.connection.transport->Send({.target = kShop}, {drop, drop, drop});
  rig.clock->RunFor(1min);
  EXPECT_EQ(callbacks, 1);
}

TEST(ApiServer, SendsNothingThatIsTooLate) {
  Rig rig;
  rig.AddConfigMaps(1);
  Request request{
      .method = Method::kDelete, .target = kShopConfigMaps, .send_by = rig.clock->Now()};
  rig.clock->RunFor(1ms);
  EXPECT_TRUE(absl::IsAborted(rig.SendAll({request})[0].error));
  EXPECT_EQ(rig.server.CountRequests(), 0);
  request.send_by = rig.clock->Now();
  EXPECT_EQ(rig.SendAll({request})[0].status, 200);
}

TEST(ApiServer, ASlipInATestIsAnErrorNotAZero) {
  Rig rig;
  EXPECT_THROW(rig.server.CountObjects("replicasets"), std::invalid_argument);
  EXPECT_THROW(rig.server.CountRequests({.resource = "pod"}), std::invalid_argument);
  EXPECT_THROW(rig.server.Get("widgets.example.com", "shop", "a"), std::invalid_argument);
  EXPECT_THROW(rig.server.SetFaults({.throttle = -0.1}), std::invalid_argument);
  EXPECT_THROW(rig.server.SetFaults({.refusals = {{.resource = "deployments"}}}),
               std::invalid_argument);
  EXPECT_THROW(rig.server.SetFaults({.webhooks = {{.resource = "pod"}}}), std::invalid_argument);
  EXPECT_THROW(Rig({.builtin_resources = {"jobs"}}), std::invalid_argument);

  rig.server.SetFaults({.refusals = {{.resource = "widgets.example.com"}}});
  Ok(rig.server.InstallCrd({"example.com", "widgets", "Widget"}));
  Ok(rig.server.Delete("customresourcedefinitions.apiextensions.k8s.io", "",
                       "widgets.example.com"));
  rig.clock->RunFor(1s);
  EXPECT_EQ(rig.server.CountObjects("widgets.example.com"), 0);
  EXPECT_EQ(rig.server.CountRequests({.resource = "namespaces/finalize"}), 0);
}

TEST(ApiServer, AnAccessReviewTellsOfARefusalWith403) {
  Rig rig({.faults = {.refusals = {{.verb = Verb::kList, .resource = "secrets", .code = 403}}}});
  const auto review = [&](const std::string& verb) {
    return rig
        .Send(Method::kPost, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
              R"({"spec":{"resourceAttributes":{"resource":"secrets","verb":")" + verb + R"("}}})")
        .body;
  };
  EXPECT_THAT(review("list"), HasSubstr(R"("allowed":false)"));
  EXPECT_THAT(review("get"), HasSubstr(R"("allowed":true)"));
}

TEST(ApiServer, AClientCanBeSparedTheFaults) {
  Rig rig({.faults = {.reset = 1, .refusals = {{}}}}, {.meets_faults = false});
  EXPECT_EQ(rig.Get(kShop).status, 200);
  rig.connection = rig.server.Connect();
  EXPECT_EQ(rig.Get(kShop).status, 500);
}

}  // namespace
}  // namespace nsctl::fake
