// The cross-check of discovery against the CRDs, on a real apiserver.
#include <gmock/gmock.h>

#include <boost/json/parse.hpp>

#include "base/status.h"
#include "kube/discover.h"
#include "support/cluster_test.h"

namespace nsctl::test {
namespace {

using testing::HasSubstr;

class CrossCheck : public ClusterTest {
 protected:
  void TearDown() override {
    for (const std::string& path : installed_) admin().Delete(path);
  }

  void Install(const Object& object) {
    admin().Create(object);
    installed_.push_back(object.path());
  }

  void Establish(const Object& crd) {
    Install(crd);
    ASSERT_TRUE(WaitFor([&] {
      return StringAt(admin().Get(crd.path()), "/status/conditions/1/status") == "True";
    }));
  }

  static Object Unserved(std::string_view group, std::string_view kind) {
    return Crd(group, kind).With("/spec/versions/0/served", boost::json::value(false));
  }

  static Object AlsoAtV9(const Object& crd) {
    boost::json::array versions = crd.body.at("spec").at("versions").as_array();
    versions.push_back(versions.at(0));
    versions.back().at("name") = "v9";
    versions.back().at("storage") = false;
    return crd.With("/spec/versions", versions);
  }

  // The version at which the type is found, or "none".
  static std::string VersionOf(const kube::Discovered& found, const std::string& type) {
    return found.types.contains(type) ? found.types.at(type)->version : "none";
  }

  static ClusterConfig cluster() { return plane().Config(Account::kController); }

  std::vector<std::string> installed_;
};

TEST_F(CrossCheck, LeavesOutACrdWhereAnotherApiOwnsItsGroupVersion) {
  Install(ApiService("shadow.example.com", "v1", "default", "missing"));
  ASSERT_TRUE(WaitFor(
      [] { return admin().Send(Method::kGet, "/apis/shadow.example.com/v1").status == 503; }));
  for (const std::string group : {"shadow.example.com", "networking.k8s.io"}) {
    for (const Object& crd : {Crd(group, "Shade"), AlsoAtV9(Crd(group, "Half"))}) {
      Establish(crd.With("/metadata/annotations/api-approved.kubernetes.io", "unapproved, a test"));
    }
  }
  const auto found = BlockingDiscoverer(cluster()).Fetch();
  ASSERT_TRUE(found.ok()) << found.status();
  for (const std::string group : {"shadow.example.com", "networking.k8s.io"}) {
    EXPECT_EQ(VersionOf(*found, "shades." + group), "none") << group;
    EXPECT_EQ(VersionOf(*found, "halfs." + group), "v9") << group;
  }
  // Only the apiserver's own 404 shows that.
  BlockingDiscoverer behind_gateway(cluster());
  behind_gateway.gateway().refusals["/apis/networking.k8s.io/v1/shades"] = 404;
  EXPECT_EQ(VersionOf(behind_gateway.Fetch().value(), "shades.networking.k8s.io"), "v1");
}

TEST_F(CrossCheck, ReadsACrdWithAHugeNumberAndADeepSchema) {
  boost::json::value schema = {{"type", "integer"}, {"maximum", UINT64_MAX}};
  for (int i = 0; i < 100; ++i) schema = {{"type", "object"}, {"properties", {{"a", schema}}}};
  const Object crd =
      Unserved("odd.example.com", "Odd").With("/spec/versions/0/schema/openAPIV3Schema", schema);
  admin().MustSendAll({JsonRequest(Method::kPost, crd.collection, crd.body)});
  EXPECT_THAT(admin().Send(Method::kGet, crd.path()).body, HasSubstr(":18446744073709552000"));
  EXPECT_EQ(BlockingDiscoverer(cluster()).Fetch().status(), absl::OkStatus());
  admin().MustSendAll({JsonRequest(Method::kDelete, crd.path())});
}

TEST_F(CrossCheck, DownloadsACrdOnlyWhenItIsUndiscoveredAndHasChanged) {
  const std::string note(200'000, 'x');
  const Object unserved = Unserved("big.example.com", "Idle").With("/metadata/annotations/a", note);
  Establish(unserved);
  admin().InstallCrds({Crd("big.example.com", "Busy").With("/metadata/annotations/a", note)});
  BlockingDiscoverer discoverer(cluster(), {.page_size = 1});
  EXPECT_EQ(VersionOf(discoverer.Fetch().value(), "idles.big.example.com"), "none");
  EXPECT_GT(std::exchange(discoverer.gateway().bytes_received, 0), note.size());
  ASSERT_TRUE(discoverer.Fetch().ok());
  EXPECT_LT(std::exchange(discoverer.gateway().bytes_received, 0), note.size());

  admin().Patch(unserved.path(), {{"metadata", {{"labels", {{"changed", "yes"}}}}}});
  ASSERT_TRUE(discoverer.Fetch().ok());
  EXPECT_GT(discoverer.gateway().bytes_received, note.size());
}

TEST_F(CrossCheck, IsNeverDroppedInSilence) {
  const Object crd = Unserved("quiet.example.com", "Quiet");
  Establish(crd);
  for (const std::string& list : {crd.collection, ApiService("a", "v1", "a", "a").collection}) {
    const std::string resource = list.substr(list.rfind('/') + 1);
    for (const int code : {403, 404}) {
      BlockingDiscoverer discoverer(cluster());
      discoverer.gateway().refusals[list] = code;
      EXPECT_THAT(discoverer.Fetch().value().unchecked,
                  HasSubstr("cannot list " + resource + ": " + std::to_string(code)));
      discoverer.gateway().refusals.clear();
      EXPECT_EQ(discoverer.Fetch().value().unchecked, "");
      discoverer.gateway().refusals[list] = code;
      EXPECT_THAT(text::MessageOf(discoverer.Fetch().status()), HasSubstr("read " + resource));
    }
  }
  BlockingDiscoverer discoverer(cluster());
  discoverer.gateway().refusals[crd.path()] = 404;
  EXPECT_THAT(text::MessageOf(discoverer.Fetch().status()), HasSubstr(crd.name() + ": 404"));
}

}  // namespace
}  // namespace nsctl::test
