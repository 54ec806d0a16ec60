// Webhooks and aggregated APIs that refuse, stall or die.
#include <atomic>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <future>
#include <thread>

#include "controller/fixture.h"
#include "support/https_mock.h"

namespace nsctl::test {
namespace {

class Extensions : public ControllerTest {
 protected:
  void TearDown() override {
    for (const std::string& path : installed_) admin().Send(Method::kDelete, path);
  }

  void Install(const Object& object) {
    admin().Create(object);
    installed_.push_back(object.path());
  }

  void InstallWebhook(const HttpsMock& mock, const char* operation) {
    auto webhook = boost::json::parse(R"({"name":"guard.example.com","sideEffects":"None",
        "admissionReviewVersions":["v1"],"timeoutSeconds":30,"rules":[{"apiGroups":[""],
        "apiVersions":["v1"],"resources":["configmaps"],"operations":[]}]})");
    webhook.at("rules").at(0).at("operations").as_array().emplace_back(operation);
    webhook.as_object()["clientConfig"] = mock.WebhookClientConfig();
    Install(MakeObject("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration",
                       "validatingwebhookconfigurations", "", UniqueName("guard"))
                .With("/webhooks", boost::json::array(1, webhook)));
  }

  std::vector<std::string> installed_;
};

TEST_F(Extensions, ADeadMetricsApiHoldsNothingAndIsReportedOnce) {
  Install(ApiService("metrics.k8s.io", "v1beta1", "kube-system", "missing"));
  Start();
  for (int i = 0; i < 2; ++i) {
    const std::string ns = UniqueName("metrics");
    admin().CreateE2eNamespaces({ns});
    admin().DeleteNamespaces({ns});
    ExpectGoneWithoutLeaks({ns}, {"metrics.k8s.io"});
  }
  EXPECT_EQ(log_.Count("warning API metrics.k8s.io/v1beta1"), 1);
}

TEST_F(Extensions, AnApiThatStopsHoldsItsNamespaceUntilItsObjectCanGo) {
  std::atomic<bool> stored = true;
  HttpsMock api([&](const MockRequest& request) -> MockReply {
    if (request.path == "/apis/store.example.com/v1") {
      return {
          .body =
              R"({"kind":"APIResourceList","apiVersion":"v1","groupVersion":"store.example.com/v1",
          "resources":[{"name":"crates","singularName":"crate","kind":"Crate","namespaced":true,
          "verbs":["list","delete","deletecollection"]}]})"};
    }
    if (!request.path.ends_with("/crates")) return {.status = 404};
    if (request.method == "DELETE") stored = false;
    return {.body = std::string(R"({"kind":"CrateList","metadata":{},"items":[)") +
                    (stored ? R"({"metadata":{"name":"one"}})" : "") + "]}"};
  });
  api.Stop();
  Install(LoopbackService("default", "store"));
  Install(ApiService("store.example.com", "v1", "default", "store", api.port()));
  const std::string ns = UniqueName("stored");
  admin().CreateE2eNamespaces({ns});
  Start();
  admin().DeleteNamespaces({ns});
  ASSERT_TRUE(ComesToSay(ns, "NamespaceDeletionDiscoveryFailure", "store.example.com/v1"));
  EXPECT_THAT(ObjectsIn(admin(), {ns}, {"store.example.com"}), IsEmpty());
  api.Start();
  // A change makes the apiserver probe the API now, and not in a minute.
  admin().Patch(installed_.back(), boost::json::parse(R"({"spec":{"versionPriority":7}})"));
  ASSERT_TRUE(admin().WaitUntilGone({ns}));
  EXPECT_FALSE(stored);
}

TEST_F(Extensions, RemovingADeadApiFreesItsNamespacesWhateverTheirBackoff) {
  Install(ApiService("gone.example.com", "v1", "default", "missing"));
  const auto names = NumberedNames(UniqueName("waiting"), 3);
  admin().CreateE2eNamespaces(names);
  config_.backoff = {.base = 1h, .max = 1h};
  Start();
  admin().DeleteNamespaces(names);
  for (const std::string& ns : names) {
    ASSERT_TRUE(ComesToSay(ns, "NamespaceDeletionDiscoveryFailure", "gone.example.com/v1"));
  }
  admin().Delete(installed_.back());
  ExpectGoneWithoutLeaks(names);
}

TEST_F(Extensions, ACollectionThatOutlastsTheServersDeadlineGoesInParts) {
  constexpr int kObjects = 120;
  std::atomic<int> reviews = 0;
  const HttpsMock guard([&](const MockRequest& review) {
    // Makes the collection take 3 s at least, on any machine.
    std::this_thread::sleep_for(25ms);
    ++reviews;
    return AdmissionReply(review);
  });
  const std::string ns = NewNamespace();
  for (const auto& name : NumberedNames("map", kObjects)) admin().Create(ConfigMap(ns, name));
  InstallWebhook(guard, "DELETE");
  ASSERT_TRUE(WaitFor([&] {
    admin().Send(Method::kDelete, ConfigMap(ns, "map-0").path() + "?dryRun=All");
    return reviews > 0;
  }));
  config_.client.request_timeout = 2s;
  Start();
  admin().DeleteNamespaces({ns});
  ExpectGoneWithoutLeaks({ns});
  // The deadline comes back as a 504 or as the webhook's failure. Either way what was
  // deleted stands, and is not put to the webhook again.
  EXPECT_THAT(reviews.load(), testing::AllOf(testing::Ge(kObjects), testing::Lt(2 * kObjects)));
  const auto is_delete = [&](const boost::json::value& event) {
    return StringAt(event, "/verb").starts_with("delete") &&
           StringAt(event, "/objectRef/namespace") == ns &&
           StringAt(event, "/objectRef/resource") == "configmaps";
  };
  EXPECT_GT(std::ranges::count_if(plane().AuditEvents(), is_delete), 1);
}

TEST_F(Extensions, AWebhookThatDeniesOneConfigMapInTenSparesOnlyThatOne) {
  const HttpsMock guard([](const MockRequest& review) {
    const bool guarded =
        StringAt(boost::json::parse(review.body), "/request/oldObject/metadata/name") == "map-3";
    return AdmissionReply(review, guarded ? "map-3 is precious" : "");
  });
  const std::string ns = NewNamespace();
  for (const auto& name : NumberedNames("map", 10)) admin().Create(ConfigMap(ns, name));
  InstallWebhook(guard, "DELETE");
  ASSERT_TRUE(WaitFor([&] {
    return !admin().Send(Method::kDelete, ConfigMap(ns, "map-3").path() + "?dryRun=All").ok();
  }));
  Start();
  admin().DeleteNamespaces({ns});
  ASSERT_TRUE(ComesToSay(ns, "NamespaceDeletionContentFailure", "map-3 is precious"));
  EXPECT_THAT(ObjectsIn(admin(), {ns}), ElementsAre(ns + "/configmaps/map-3"));
  admin().Delete(installed_.back());
  ExpectGoneWithoutLeaks({ns});
}

TEST_F(Extensions, AWebhookThatSleepsDelaysNoOtherNamespace) {
  std::atomic<int> reviews = 0;
  std::atomic<bool> asleep = false;
  const HttpsMock guard([&](const MockRequest& review) {
    ++reviews;
    const bool slow = review.body.find("\"slow\"") != std::string::npos;
    EXPECT_TRUE(WaitFor([&] { return !slow || !asleep; }));
    return AdmissionReply(review);
  });
  const std::string ns = NewNamespace();
  const std::string other = UniqueName("other");
  admin().Create(ConfigMap(ns, "slow"));
  admin().CreateE2eNamespaces({other});
  InstallWebhook(guard, "DELETE");
  ASSERT_TRUE(WaitFor([&] {
    admin().Send(Method::kDelete, ConfigMap(ns, "slow").path() + "?dryRun=All");
    return reviews > 0;
  }));
  asleep = true;
  admin().DeleteNamespaces({ns, other});
  Start();
  ExpectGoneWithoutLeaks({other});
  EXPECT_EQ(log_.Count("blocked " + ns), 0) << "the other one waited for the webhook's timeout";
  EXPECT_TRUE(admin().Exists(ConfigMap(ns, "slow").path()));
  asleep = false;
  ExpectGoneWithoutLeaks({ns});
}

TEST_F(Extensions, ACreateThatAWebhookStallsPastTheFinalizeIsOnlyReportedOnRequest) {
  std::atomic<int> reviews = 0;
  std::atomic<bool> stalling = false;
  const HttpsMock guard([&](const MockRequest& review) {
    ++reviews;
    EXPECT_TRUE(WaitFor([&] { return !stalling; }));
    return AdmissionReply(review);
  });
  const std::string ns = NewNamespace();
  const Object late = ConfigMap(ns, "late");
  InstallWebhook(guard, "CREATE");
  ASSERT_TRUE(WaitFor([&] {
    admin().Send(Method::kPost, late.collection + "?dryRun=All", late.body);
    return reviews > 0;
  }));
  reviews = 0;
  stalling = true;
  auto create = std::async(std::launch::async,
                           [&] { AdminClient(plane().Config(Account::kAdmin)).Create(late); });
  ASSERT_TRUE(WaitFor([&] { return reviews > 0; }));
  config_.orphan_check_delay = 3s;
  config_.remove_late_objects = false;
  Start();
  admin().DeleteNamespaces({ns});
  EXPECT_TRUE(admin().WaitUntilGone({ns}));
  stalling = false;
  create.get();
  EXPECT_TRUE(WaitFor([&] { return log_.Count("orphans " + ns + ": configmaps") == 1; }));
  admin().Delete(late.path());
}

}  // namespace
}  // namespace nsctl::test
