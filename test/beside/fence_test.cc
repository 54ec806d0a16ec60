// The fence on a real apiserver: what it refuses, what it lets pass, and when it is trusted.
#include "support/fence.h"

#include <yaml-cpp/yaml.h>

#include <atomic>
#include <boost/json/parse.hpp>
#include <optional>

#include "cli/nsctl_program.h"
#include "kube/api_client.h"
#include "kube/fence.h"
#include "support/cluster_test.h"
#include "support/https_mock.h"

namespace nsctl::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

absl::StatusOr<bool> ReadFenceOf(const ClusterConfig& cluster) {
  AdminClient owner(cluster);
  kube::ApiClient client(owner.loop().connection(), {});
  std::optional<absl::StatusOr<bool>> result;
  const Handle read = kube::ReadFence(client, [&](auto fenced) { result = std::move(fenced); });
  owner.loop().RunUntil([&] { return result.has_value(); });
  return result.value_or(absl::UnknownError(""));
}

boost::json::value AsJson(const YAML::Node& node) {
  if (node.IsScalar()) return boost::json::string(node.Scalar());
  boost::json::array items;
  boost::json::object fields;
  for (const auto& entry : node) {
    if (node.IsSequence()) {
      items.push_back(AsJson(entry));
    } else {
      fields[entry.first.Scalar()] = AsJson(entry.second);
    }
  }
  return node.IsSequence() ? boost::json::value(items) : boost::json::value(fields);
}

TEST(FenceCommand, PrintsTheSameTwoObjectsAsYamlAndJsonWithNoCluster) {
  const boost::json::array expected = {FencePolicy().body, FenceBinding().body};
  const CommandResult json = Nsctl({"fence", "-o", "json"});
  ASSERT_EQ(json.exit_code, 0) << json.err;
  EXPECT_EQ(boost::json::parse(json.out).at("items"), expected);

  const CommandResult yaml = Nsctl({"fence"});
  ASSERT_EQ(yaml.exit_code, 0) << yaml.err;
  boost::json::array documents;
  for (const YAML::Node& document : YAML::LoadAll(yaml.out)) documents.push_back(AsJson(document));
  EXPECT_EQ(documents, expected);
}

TEST(ReadFence, AsksOnceWhereThereIsNoneAndFailsOnlyOnTroubleWorthRetrying) {
  for (const int status : {200, 403, 404, 500}) {
    std::atomic<int> requests = 0;
    const HttpsMock server([&](const MockRequest&) {
      ++requests;
      return MockReply{.status = status, .body = "<html>"};
    });
    const absl::StatusOr<bool> fenced =
        ReadFenceOf({.server = "https://127.0.0.1:" + std::to_string(server.port()),
                     .certificate_authority_pem = server.certificate_pem()});
    EXPECT_EQ(fenced.ok(), status != 500) << status;
    EXPECT_FALSE(fenced.value_or(false)) << status;
    EXPECT_EQ(requests, 1) << status;
  }
}

class Fence : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    if (plane().minor_version() < 30) GTEST_SKIP() << "no ValidatingAdmissionPolicy before 1.30";
  }

  static bool Trusted(Account account = Account::kController) {
    return ReadFenceOf(plane().Config(account)).value();
  }
};

TEST_F(Fence, RefusesOnlyStockDeletesByNameInALiveNamespace) {
  const Object rights = ClusterRoleBinding(UniqueName("manager"), "cluster-admin", "User",
                                           "system:kube-controller-manager");
  admin().Create(rights);
  const ScopedFence fence(plane());
  enum class Way { kByName, kByUid, kCollection };
  const auto deletes = [](Account account, Way way) {
    const Object object = ConfigMap(NewNamespace(), "a");
    const std::string uid = StringAt(admin().Create(object), "/metadata/uid");
    boost::json::value options;
    if (way == Way::kByUid) options = {{"preconditions", boost::json::object{{"uid", uid}}}};
    const Reply reply =
        AdminClient(plane().Config(account))
            .Send(Method::kDelete, way == Way::kCollection ? object.collection : object.path(),
                  options);
    if (!reply.ok()) {
      EXPECT_THAT(reply.body, HasSubstr("nsctl-fence"));
    }
    return !admin().Exists(object.path());
  };
  EXPECT_FALSE(deletes(Account::kController, Way::kCollection));
  EXPECT_FALSE(deletes(Account::kController, Way::kByName));
  EXPECT_TRUE(deletes(Account::kController, Way::kByUid));
  // Without per-controller accounts, this user also scales ReplicaSets down.
  EXPECT_FALSE(deletes(Account::kManager, Way::kCollection));
  EXPECT_TRUE(deletes(Account::kManager, Way::kByName));
  EXPECT_TRUE(deletes(Account::kAdmin, Way::kCollection));
  EXPECT_TRUE(deletes(Account::kAdmin, Way::kByName));
  admin().Delete(rights.path());
}

TEST_F(Fence, LetsAnyoneDeleteOrphans) {
  const ScopedFence fence(plane());
  const std::string ns = NewNamespace();
  admin().CreateAll({ConfigMap(ns, "a"), ConfigMap(ns, "b"), ConfigMap(ns, "c")});
  admin().DeleteNamespaces({ns});
  admin().Put(Namespace(ns).path() + "/finalize", Namespace(ns).body);
  // Admission reads a cache, which has lost the namespace once a create says so.
  const Object late = ConfigMap(ns, "late");
  ASSERT_TRUE(WaitFor(
      [&] { return admin().Send(Method::kPost, late.collection, late.body).status == 404; }));

  AdminClient stock(plane().Config(Account::kController));
  admin().Delete(ConfigMap(ns, "a").path());
  stock.Delete(ConfigMap(ns, "b").path());
  stock.Delete(late.collection);
  EXPECT_THAT(ObjectsIn(admin(), {ns}), IsEmpty());
}

TEST_F(Fence, IsTrustedOnlyWhileBothObjectsSayWhatIsExpected) {
  EXPECT_FALSE(Trusted());
  const Object policy = FencePolicy();
  const Object binding = FenceBinding();
  const auto trusted_with = [&](const std::vector<Object>& objects) {
    admin().CreateAll(objects);
    const bool trusted = Trusted();
    EXPECT_FALSE(Trusted(Account::kVisitor));
    for (const Object& object : objects) admin().Delete(object.path());
    return trusted;
  };
  const auto json = [](const char* text) { return boost::json::parse(text); };
  const boost::json::value selector = json(R"({"matchLabels": {"fenced": "yes"}})");

  EXPECT_TRUE(trusted_with({policy, binding}));
  EXPECT_TRUE(trusted_with({policy.WithLabel("managed-by", "helm"), binding}));
  EXPECT_FALSE(trusted_with({policy}));
  EXPECT_FALSE(trusted_with({binding}));
  for (const Object& altered : {
           policy.With("/spec/matchConstraints/namespaceSelector", selector),
           policy.With("/spec/matchConstraints/objectSelector", selector),
           policy.With("/spec/matchConstraints/excludeResourceRules",
                       policy.body.at("spec").at("matchConstraints").at("resourceRules")),
           policy.With("/spec/paramKind", json(R"({"apiVersion": "v1", "kind": "ConfigMap"})")),
           policy.With("/spec/validations", json(R"([{"expression": "true"}])")),
       }) {
    EXPECT_FALSE(trusted_with({altered, binding})) << altered.body;
  }
  for (const Object& altered : {
           binding.With("/spec/validationActions", json(R"(["Warn"])")),
           binding.With("/spec/policyName", "another"),
           binding.With("/spec/matchResources/namespaceSelector", selector),
       }) {
    EXPECT_FALSE(trusted_with({policy, altered})) << altered.body;
  }

  admin().CreateAll({policy, binding.WithFinalizer("example.com/keep")});
  admin().Delete(binding.path());
  EXPECT_FALSE(Trusted());
  admin().RemoveFinalizers(binding.path());
  admin().Delete(policy.path());
}

}  // namespace
}  // namespace nsctl::test
