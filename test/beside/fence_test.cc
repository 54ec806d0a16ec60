// The fence's policy on a real apiserver: what it refuses and lets pass, clause by clause.
#include "support/fence.h"

#include <fmt/format.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <set>
#include <sstream>

#include "absl/strings/str_replace.h"
#include "cli/nsctl_program.h"
#include "nsctl/text.h"
#include "support/cluster_test.h"
#include "support/files.h"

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
    {Account::kAdmin, "opened", "young", kCollection, kMark, true},
    {Account::kController, "named-nsctl-fence", "young", kCollection, kBare, true},
    {Account::kController, "unreported", "policy", kCollection, kBare, true},
    {Account::kController, "unreported", "widget", kCollection, kBare, true},
    {Account::kAdmin, "unreported", "policy", kCollection, kMark, true},
    {Account::kController, "unreported", "policy", kByName, kUid, false},
    {Account::kController, "unreported", "pod", kCollection, kBare, false},
    {Account::kController, "unreported", "deployment", kCollection, kBare, false},
    {Account::kController, "unreported", "ingress", kCollection, kBare, false},
    {Account::kController, "unreported", "deleted-policy", kCollection, kBare, false},
    {Account::kController, "reported", "policy", kCollection, kBare, false},
    {Account::kController, "named-nsctl-fence", "policy", kCollection, kBare, false},
    {Account::kController, "mended", "policy", kCollection, kBare, true},
    {Account::kController, "wordless", "policy", kCollection, kBare, true},
    {Account::kController, "pod-refused", "policy", kCollection, kBare, true},
    {Account::kController, "pod-unread", "policy", kCollection, kBare, true},
    {Account::kController, "pod-overdue", "policy", kCollection, kBare, true},
    {Account::kAdmin, "gone", "old", kByName, kBare, false},
    {Account::kController, "gone", "old", kByName, kBare, false},
};

// By namespace, the status and message of its NamespaceDeletionContentFailure.
const std::map<std::string, std::string> kFailures = {
    {"reported",
     R"("status":"True","message":"1 remaining: podsets.example.com \"a\" is forbidden")"},
    {"wordless", R"("status":"True")"},
    {"mended", R"("status":"False","message":"All content successfully deleted")"},
    {"opened",
     R"("status":"True","message":"request: the object is younger than the namespace's deletion")"},
    {"named-nsctl-fence",
     R"("status":"True","message":"items still remain in namespace: named-nsctl-fence")"},
    {"pod-refused", R"("status":"True","message":"1 remaining: pods \"Unknown\" is forbidden")"},
    {"pod-unread", R"("status":"True","message":"1 remaining: cannot list pods: 500")"},
    {"pod-overdue",
     R"("status":"True","message":"remain in namespace: a for gvr: /v1, Resource=pods")"},
};

// Objects are named for their types, but for the config maps "old" and "young".
Object ObjectOf(const std::string& ns, std::string_view name) {
  if (name == "policy") return NetworkPolicy(ns, name);
  if (name == "deleted-policy") return NetworkPolicy(ns, name).WithFinalizer("example.com/hold");
  if (name == "widget") return CustomObject("example.com", "Widget", ns, name);
  if (name == "pod") return Pod(ns, name);
  if (name == "deployment") return Deployment(ns, name);
  if (name != "ingress") return ConfigMap(ns, name);
  return MakeObject("networking.k8s.io/v1", "Ingress", "ingresses", ns, name)
      .With("/spec/defaultBackend/service",
            boost::json::parse(R"({"name":"a","port":{"number":80}})"));
}

struct Breakage {
  // As test/model/fence.pml names it. Empty for a detail of CEL or of the apiserver.
  std::string clause;
  const char* text;
  const char* replacement;
};

const std::vector<Breakage> kBreakages = {
    {"STOCK_USER", "username == 'system:", "username == 'other:"},
    {"STOCK_USER", "'system:kube-controller-manager'", "'other'"},
    {"STOCK_USER", ", 'visitor'", ""},
    {"", "!has(request.name) && ", ""},
    {"MARK", "size(request.options.preconditions) == 0", "false"},
    {"", "size(request.options.preconditions) == 0", "true"},
    {"", "!has(request.options.preconditions) || ", ""},
    {"UID_PASSES", "!has(request.options.preconditions.uid)", "true"},
    {"", "!has(request.options.preconditions.uid)", "false"},
    {"TERMINATING", "\"has(namespaceObject.metadata.deletionTimestamp)\"", "\"true\""},
    {"", "dyn(namespaceObject", "string(namespaceObject"},
    {"AGE", "duration('3s')", "duration('1h')"},
    {"", "duration('3s')", "duration('-1h')"},
    {"", "has(namespaceObject.status.conditions) && ", ""},
    {"", "c.type == 'NamespaceDeletionContentFailure' && ", ""},
    {"", "c.status == 'True' && ", ""},
    {"", "has(c.message) && ", ""},
    {"", "c.message.contains('the object is younger than the namespace')", "true"},
    {"AGE_OPENS", "c.message.contains('the object is younger than the namespace')", "false"},
    {"MARK_STAYS_SHUT", "!has(request.options.preconditions) && ", ""},
    {"ORDER", "has(oldObject.metadata.deletionTimestamp)", "true"},
    {"PODS_PASS", "in ['', ", "in ["},
    {"FAMILIAR_PASS", "'apps', ", ""},
    {"FAMILIAR_PASS", "'ingresses'", "'other'"},
    {"DELETED_PASS", "has(oldObject.metadata.deletionTimestamp)", "false"},
    {"ORDER_OPENS", "c.message.contains(words)", "true"},
    {"ANY_FAILURE_OPENS", "![' pods", "c.message.contains('nsctl-fence') && ![' pods"},
    {"NOT_FOR_PODS", R"(' pods \"', )", ""},
    {"NOT_FOR_PODS", "' pods: ', ", ""},
    {"NOT_FOR_PODS", ", ' /v1, Resource=pods'", ""},
    {"", "\"failurePolicy\":\"Ignore\"", "\"failurePolicy\":\"Fail\""},
    {"", R"("matchExpressions":[{"key":"kubernetes.io/metadata.name","operator":"Exists"}])", ""},
};

TEST(FenceModel, HasJustTheClausesThatAreBrokenHere) {
  const std::string model = ReadFile(NSCTL_FENCE_MODEL);
  const std::size_t begin = model.find("The clauses of the policy");
  std::istringstream words(model.substr(begin, model.find("The clauses of nsctl") - begin));
  std::set<std::string> modelled = {""};
  for (std::string word; words >> word;) {
    if (word == "#define" && words >> word) modelled.insert(word);
  }
  std::set<std::string> broken;
  for (const Breakage& breakage : kBreakages) broken.insert(breakage.clause);
  EXPECT_EQ(broken, modelled);
}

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
    admin().InstallCrds({Crd("example.com", "Widget")});
    std::set<std::string> namespaces;
    std::map<std::string, Object> old;
    std::map<std::string, Object> young;
    for (const Verdict& verdict : kVerdicts) {
      if (namespaces.insert(verdict.ns).second) admin().Create(Namespace(verdict.ns));
      const Object object = ObjectOf(verdict.ns, verdict.object);
      (object.name() == "young" ? young : old).emplace(object.path(), object);
    }
    for (const auto& [path, object] : old) admin().Create(object);
    admin().Delete(ObjectOf("unreported", "deleted-policy").path());

    admin().DeleteNamespaces({"gone"});
    admin().Put(Namespace("gone").path() + "/finalize", Namespace("gone").body);
    for (const auto& [ns, failure] : kFailures) {
      admin().DeleteNamespaces({ns});
      admin().Patch(
          Namespace(ns).path() + "/status",
          boost::json::parse(fmt::format(
              R"({{"status":{{"conditions":[{{"type":"NamespaceDeletionContentFailure",{}}},
              {{"type":"Other","status":"True","message":"the object is younger than the namespace"}}]}}}})",
              failure)));
    }
    const auto deleted_at = text::ParseTimestamp(
        StringAt(admin().Delete(Namespace("unreported").path()), "/metadata/deletionTimestamp"));
    ASSERT_TRUE(WaitFor(
        [&] { return std::chrono::system_clock::now() >= *deleted_at + std::chrono::seconds(4); }));
    for (const auto& [path, object] : young) admin().Create(object);
  }

  // The indexes of the verdicts that the server does not give.
  std::vector<std::size_t> WrongVerdicts() {
    std::vector<std::size_t> wrong;
    for (std::size_t index = 0; index < kVerdicts.size(); ++index) {
      const Verdict& verdict = kVerdicts[index];
      const Object object = ObjectOf(verdict.ns, verdict.object);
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
  for (const auto& [clause, text, replacement] : kBreakages) {
    SCOPED_TRACE(fmt::format("{}: with `{}` for `{}`", clause, replacement, text));
    ASSERT_THAT(whole, testing::HasSubstr(text));
    install(absl::StrReplaceAll(whole, {{text, replacement}}));
    EXPECT_TRUE(WaitFor([&] { return !WrongVerdicts().empty(); }));
    install(whole);
    ASSERT_TRUE(WaitFor([&] { return WrongVerdicts().empty(); }));
  }
}

}  // namespace
}  // namespace nsctl::test
