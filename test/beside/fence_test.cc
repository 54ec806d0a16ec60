// The fence's policy on a real apiserver: what it refuses and lets pass, clause by clause.
#include "support/fence.h"

#include <fmt/format.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "absl/strings/str_replace.h"
#include "cli/nsctl_program.h"
#include "nsctl/text.h"
#include "support/cluster_test.h"

namespace nsctl::test {
namespace {

// What the fence makes of one dry-run delete.
struct Verdict {
  Account account;
  const char* ns;
  const char* object;
  bool by_name;
  const char* preconditions;
  bool refused;
};

constexpr bool kByName = true;
constexpr bool kCollection = false;
constexpr const char* kBare = "null";
constexpr const char* kMark = "{}";
constexpr const char* kUid = "uid";
constexpr const char* kVersion = "resourceVersion";

// The visitor is the user that the fence is told is stock's. "young" objects were created over
// 3 s after their namespace's deletion, which is how a lagging apiserver sees a name's next owner.
const std::vector<Verdict> kVerdicts = {
    {Account::kController, "live", "old", kCollection, kBare, true},
    {Account::kController, "live", "old", kByName, kBare, true},
    {Account::kController, "live", "old", kByName, kVersion, true},
    {Account::kController, "live", "old", kByName, kUid, false},
    // Without an account for each controller, these users also scale ReplicaSets down.
    {Account::kManager, "live", "old", kCollection, kBare, true},
    {Account::kManager, "live", "old", kByName, kBare, false},
    {Account::kVisitor, "live", "old", kCollection, kBare, true},
    {Account::kVisitor, "live", "old", kByName, kBare, false},
    {Account::kAdmin, "live", "old", kCollection, kMark, true},
    {Account::kAdmin, "live", "old", kCollection, kBare, false},
    {Account::kAdmin, "live", "old", kCollection, kVersion, false},
    {Account::kAdmin, "live", "old", kByName, kMark, false},
    {Account::kController, "unreported", "old", kCollection, kBare, false},
    {Account::kController, "unreported", "young", kCollection, kBare, true},
    {Account::kAdmin, "unreported", "young", kCollection, kMark, true},
    {Account::kController, "unreported", "young", kByName, kUid, false},
    {Account::kController, "reported", "young", kCollection, kBare, true},
    {Account::kController, "wordless", "young", kCollection, kBare, true},
    {Account::kController, "opened", "young", kCollection, kBare, false},
    {Account::kAdmin, "gone", "old", kByName, kBare, false},
    {Account::kController, "gone", "old", kByName, kBare, false},
};

// Each breaks one clause: the first text is replaced by the second.
const std::vector<std::pair<const char*, const char*>> kBreakages = {
    {"username == 'system:", "username == 'other:"},
    {"'system:kube-controller-manager'", "'other'"},
    {", 'visitor'", ""},
    {"!has(request.name) && ", ""},
    {"size(request.options.preconditions) == 0", "false"},
    {"size(request.options.preconditions) == 0", "true"},
    {"!has(request.options.preconditions) || ", ""},
    {"!has(request.options.preconditions.uid)", "true"},
    {"!has(request.options.preconditions.uid)", "false"},
    {"\"has(namespaceObject.metadata.deletionTimestamp)\"", "\"true\""},
    {"dyn(namespaceObject", "string(namespaceObject"},
    {"duration('3s')", "duration('1h')"},
    {"duration('3s')", "duration('-1h')"},
    {"has(namespaceObject.status.conditions) && ", ""},
    {"c.type == 'NamespaceDeletionContentFailure' && ", ""},
    {"has(c.message) && ", ""},
    {"c.message.contains('nsctl-fence')", "true"},
    {"c.message.contains('nsctl-fence')", "false"},
    {"\"failurePolicy\":\"Ignore\"", "\"failurePolicy\":\"Fail\""},
    {R"("matchExpressions":[{"key":"kubernetes.io/metadata.name","operator":"Exists"}])", ""},
};

class FencePolicyTest : public testing::Test {
 protected:
  void SetUp() override {
    RequireControlPlane();
    if (IsSkipped() || HasFailure()) return;
    // So that objects can be created in a terminating namespace.
    plane_.emplace(
        ControlPlaneOptions{.apiserver_flags = {"--disable-admission-plugins=NamespaceLifecycle"}});
    if (plane_->minor_version() < 30) GTEST_SKIP() << "no ValidatingAdmissionPolicy before 1.30";
    for (const char* user : {"visitor", "system:kube-controller-manager"}) {
      admin().Create(
          ClusterRoleBinding(std::string("admin-") + user, "cluster-admin", "User", user));
    }
    for (const Account account :
         {Account::kAdmin, Account::kController, Account::kVisitor, Account::kManager}) {
      clients_.try_emplace(account, plane_->Config(account));
    }
    AddNamespaces();
  }

  AdminClient& admin() { return plane_->admin(); }

  void AddNamespaces() {
    for (const char* ns : {"live", "unreported", "reported", "wordless", "opened", "gone"}) {
      admin().Create(Namespace(ns));
      admin().Create(ConfigMap(ns, "old"));
    }
    admin().DeleteNamespaces({"gone", "reported", "wordless", "opened"});
    admin().Put(Namespace("gone").path() + "/finalize", Namespace("gone").body);
    const auto report = [this](const char* ns, const char* conditions) {
      admin().Patch(
          Namespace(ns).path() + "/status",
          boost::json::parse(fmt::format(R"({{"status":{{"conditions":{}}}}})", conditions)));
    };
    report("reported",
           R"([{"type":"NamespaceDeletionContentFailure","status":"True","message":"other"},
                           {"type":"NamespaceDeletionLeftToStock","status":"True","message":"nsctl-fence"}])");
    report("wordless", R"([{"type":"NamespaceDeletionContentFailure","status":"True"}])");
    report(
        "opened",
        R"([{"type":"NamespaceDeletionContentFailure","status":"True","message":"by nsctl-fence"}])");
    const auto deleted_at = text::ParseTimestamp(
        StringAt(admin().Delete(Namespace("unreported").path()), "/metadata/deletionTimestamp"));
    ASSERT_TRUE(WaitFor(
        [&] { return std::chrono::system_clock::now() >= *deleted_at + std::chrono::seconds(4); }));
    for (const char* ns : {"unreported", "reported", "wordless", "opened"})
      admin().Create(ConfigMap(ns, "young"));
  }

  // The indexes of the verdicts that the server does not give.
  std::vector<std::size_t> WrongVerdicts() {
    std::vector<std::size_t> wrong;
    for (std::size_t index = 0; index < kVerdicts.size(); ++index) {
      const Verdict& verdict = kVerdicts[index];
      const Object object = ConfigMap(verdict.ns, verdict.object);
      const std::string field = verdict.preconditions;
      boost::json::object options = {{"dryRun", boost::json::array{"All"}}};
      options["preconditions"] =
          field == kUid || field == kVersion
              ? boost::json::value(boost::json::object{
                    {field, StringAt(admin().Get(object.path()), "/metadata/" + field)}})
              : boost::json::parse(field);
      const std::string sweep =
          object.collection + "?resourceVersion=0&fieldSelector=metadata.name%3D" + verdict.object;
      const Reply reply =
          clients_.at(verdict.account)
              .Send(Method::kDelete, verdict.by_name ? object.path() : sweep, options);
      const bool refused =
          reply.status == 403 && reply.body.find("nsctl-fence") != std::string::npos;
      if (verdict.refused ? !refused : !reply.ok()) wrong.push_back(index);
    }
    return wrong;
  }

  std::optional<ControlPlane> plane_;
  std::map<Account, AdminClient> clients_;
};

TEST_F(FencePolicyTest, GivesEveryVerdictAndNeedsEveryClauseForThat) {
  const CommandResult applied = Nsctl({"fence", "--apply", "--stock-user=visitor", "--kubeconfig",
                                       plane_->Kubeconfig(Account::kAdmin)});
  ASSERT_EQ(applied.exit_code, 0) << applied.err;
  ASSERT_TRUE(WaitFor([&] { return WrongVerdicts().empty(); }))
      << testing::PrintToString(WrongVerdicts());

  const std::string path = FencePolicy().path();
  const std::string whole = boost::json::serialize(admin().Get(path).at("spec"));
  const auto install = [&](const std::string& spec) {
    boost::json::value policy = admin().Get(path);
    policy.as_object()["spec"] = boost::json::parse(spec);
    admin().Put(path, policy);
  };
  for (const auto& [clause, broken] : kBreakages) {
    SCOPED_TRACE(fmt::format("with `{}` for `{}`", broken, clause));
    ASSERT_THAT(whole, testing::HasSubstr(clause));
    install(absl::StrReplaceAll(whole, {{clause, broken}}));
    EXPECT_TRUE(WaitFor([&] { return !WrongVerdicts().empty(); }));
    install(whole);
    ASSERT_TRUE(WaitFor([&] { return WrongVerdicts().empty(); }));
  }
}

}  // namespace
}  // namespace nsctl::test
