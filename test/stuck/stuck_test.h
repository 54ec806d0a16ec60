// Runs the nsctl command against the shared control plane, where no controller runs.
#pragma once

#include <gmock/gmock.h>

#include <boost/json/parse.hpp>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "support/cluster_test.h"
#include "support/process.h"

namespace nsctl::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

inline constexpr const char* kHold = "example.com/hold";

class StuckTest : public ClusterTest {
 protected:
  // A suite that starts a controller manager puts a control plane of its own here.
  static inline std::unique_ptr<ControlPlane> own_plane;
  static ControlPlane& plane() { return own_plane ? *own_plane : SharedControlPlane(); }
  static AdminClient& admin() { return plane().admin(); }

  static std::string NewNamespace(std::string_view stem = "test") {
    return StringAt(admin().Create(Namespace(UniqueName(stem))), "/metadata/name");
  }

  static bool IsActive(const std::string& ns) {
    return StringAt(admin().Get(Namespace(ns).path()), "/status/phase") == "Active";
  }

  static std::string Pinned(const std::string& ns) {
    return ns + "@" + StringAt(admin().Get(Namespace(ns).path()), "/metadata/uid").substr(0, 8);
  }

  static std::string UidOf(const Object& object) {
    return StringAt(admin().Get(object.path()), "/metadata/uid");
  }

  static bool IsTerminating(const Object& object) {
    return !StringAt(admin().Get(object.path()), "/metadata/deletionTimestamp").empty();
  }

  static std::vector<std::string> CommandLine(std::vector<std::string> words,
                                              Account account = Account::kAdmin) {
    if (words[0] == "delete" && !own_plane) {
      words.insert(words.end(), {"--hold=0", "--guard-reused-names=false"});
    }
    // No look for late objects may outlive its case.
    if (words[0] == "delete") words.emplace_back("--orphan-check-delay=0");
    words.insert(words.begin(), NSCTL_PROGRAM);
    words.push_back("--kubeconfig=" + plane().Kubeconfig(account).string());
    return words;
  }

  static CommandResult Nsctl(const std::vector<std::string>& words,
                             Account account = Account::kAdmin) {
    return RunCommand(CommandLine(words, account));
  }

  static boost::json::value NsctlJson(std::vector<std::string> words, int exit_code,
                                      Account account = Account::kAdmin) {
    words.emplace_back("--output=json");
    const CommandResult result = Nsctl(words, account);
    EXPECT_EQ(result.exit_code, exit_code) << result.out << result.err;
    return boost::json::parse(result.out);
  }

  // The blockers of one kind that `nsctl explain` finds.
  static boost::json::array Blockers(const std::string& ns, std::string_view kind,
                                     Account account = Account::kAdmin) {
    const boost::json::value report = NsctlJson({"explain", ns}, 3, account);
    boost::json::array found;
    for (const auto& blocker : report.at_pointer("/namespaces/0/blockers").as_array()) {
      if (StringAt(blocker, "/kind") == kind) found.push_back(blocker);
    }
    return found;
  }

  // Runs `nsctl delete` until `reached` holds, which leaves the namespace stuck.
  static void SweepUntil(const std::string& ns, const std::function<bool()>& reached) {
    Process sweep(CommandLine({"delete", ns}));
    ASSERT_TRUE(WaitFor(reached)) << sweep.Stderr();
  }

  // Creates the object and deletes it, so that its finalizer or grace period holds it.
  static Object Terminating(const Object& object) {
    admin().Create(object);
    admin().Delete(object.path());
    return object;
  }

  // Adds an owner, which must exist.
  static Object OwnedBy(Object object, const Object& owner) {
    boost::json::value& owners = object.body["metadata"].as_object()["ownerReferences"];
    if (owners.is_null()) owners.emplace_array();
    owners.as_array().push_back({{"apiVersion", owner.body.at("apiVersion")},
                                 {"kind", owner.body.at("kind")},
                                 {"name", owner.name()},
                                 {"uid", UidOf(owner)}});
    return object;
  }

  // What people do to a stuck namespace.
  static void BlankFinalizers(const std::string& ns) {
    const std::string path = Namespace(ns).path();
    boost::json::value object = admin().Delete(path);
    object.at("spec").as_object().erase("finalizers");
    admin().Put(path + "/finalize", object);
  }

  // Runs a suggested command in a shell, as if it had been pasted.
  // It stands in an empty directory, and KUBE_EDITOR is `editor`.
  static CommandResult Paste(const std::string& command, const std::string& editor = "false") {
    const std::string tools = FindTool("kubectl").value().parent_path();
    const std::string programs = std::filesystem::path(NSCTL_PROGRAM).parent_path();
    const TempDir home;
    Process shell({"bash", "-c", "cd; " + command},
                  {.environment = {"PATH=" + programs + ":" + tools + ":/usr/bin:/bin",
                                   "HOME=" + home.path().string(), "KUBE_EDITOR=" + editor}});
    // Past `nsctl delete`'s own timeout: getting between failing stock passes takes minutes.
    const int exit_code = shell.Wait(std::chrono::minutes(6));
    return {exit_code, shell.Stdout(), shell.Stderr()};
  }

  // The first blocker of all.
  static boost::json::value FirstBlocker(const std::string& ns) {
    return NsctlJson({"explain", ns}, 3).at_pointer("/namespaces/0/blockers/0");
  }

  // Pastes a suggested `nsctl delete`, with the settings for a cluster where no controller runs.
  static CommandResult PasteSweep(const std::string& command) {
    return Paste(command + " --hold=0 --guard-reused-names=false --orphan-check-delay=0");
  }
};

// Keeps a cluster-wide object from disturbing later cases.
class ScopedObject {
 public:
  ScopedObject(AdminClient& admin, const Object& object) : admin_(admin), path_(object.path()) {
    admin.Create(object);
  }
  ScopedObject(const ScopedObject&) = delete;
  ScopedObject& operator=(const ScopedObject&) = delete;
  ~ScopedObject() { admin_.Send(Method::kDelete, path_); }

 private:
  AdminClient& admin_;
  std::string path_;
};

inline Object Role(std::string_view ns, std::string_view name, std::string_view rules) {
  return MakeObject("rbac.authorization.k8s.io/v1", ns.empty() ? "ClusterRole" : "Role",
                    ns.empty() ? "clusterroles" : "roles", ns, name)
      .With("/rules", boost::json::parse(rules));
}

// Gives Account::kVisitor these rights for as long as it lives.
class VisitorRights {
 public:
  VisitorRights(ControlPlane& plane, const std::string& name, std::string_view rules)
      : role_(plane.admin(), Role("", name, rules)),
        binding_(plane.admin(), ClusterRoleBinding(name, name, "User", "visitor")) {
    AdminClient visitor(plane.Config(Account::kVisitor));
    EXPECT_TRUE(
        WaitFor([&] { return visitor.Send(Method::kGet, Namespace("default").path()).ok(); }));
  }

 private:
  ScopedObject role_;
  ScopedObject binding_;
};

// Denies one kind of write in, or of, the namespaces labelled guarded=`name`, unless `allowed`.
// With a `parameter`, which is a paramRef, it needs that config map.
class DenyingPolicy {
 public:
  DenyingPolicy(AdminClient& admin, const std::string& name, const std::string& operation,
                const std::string& resource, const std::string& allowed,
                const std::string& parameter = "")
      : policy_(
            admin,
            MakeObject(kApi, "ValidatingAdmissionPolicy", "validatingadmissionpolicies", "", name)
                .With("/spec", boost::json::parse(R"({"matchConstraints": {"resourceRules": [
                        {"apiGroups": [""], "apiVersions": ["v1"], "operations": [")" +
                                                  operation + R"("], "resources": [")" + resource +
                                                  R"("]}]}, "validations": [{}]})"))
                .With("/spec/matchConstraints/namespaceSelector/matchLabels/guarded", name)
                .With("/spec/validations/0/expression", allowed)
                .With("/spec/paramKind",
                      boost::json::parse(parameter.empty()
                                             ? "null"
                                             : R"({"apiVersion": "v1", "kind": "ConfigMap"})"))),
        binding_(admin, Binding(name, parameter)) {}

 private:
  static constexpr const char* kApi = "admissionregistration.k8s.io/v1";

  static Object Binding(const std::string& name, const std::string& parameter) {
    const Object binding = MakeObject(kApi, "ValidatingAdmissionPolicyBinding",
                                      "validatingadmissionpolicybindings", "", name)
                               .With("/spec/policyName", name)
                               .With("/spec/validationActions", boost::json::array{"Deny"});
    return parameter.empty() ? binding
                             : binding.With("/spec/paramRef", boost::json::parse(parameter))
                                   .With("/spec/paramRef/parameterNotFoundAction", "Deny");
  }

  ScopedObject policy_;
  ScopedObject binding_;
};

// Guards config maps in the namespaces labelled guarded=`ns`.
inline Object DeleteWebhook(const std::string& ns, const boost::json::value& client_config) {
  return MakeObject("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration",
                    "validatingwebhookconfigurations", "", "guard-" + ns)
      .With("/webhooks", boost::json::parse(R"([{
          "name": "guard.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
          "rules": [{"operations": ["DELETE"], "apiGroups": [""], "apiVersions": ["v1"],
                     "resources": ["configmaps"]}]}])"))
      .With("/webhooks/0/namespaceSelector/matchLabels/guarded", ns)
      .With("/webhooks/0/clientConfig", client_config);
}

inline Object NodeWith(std::string_view name, std::string_view ready) {
  return MakeObject("v1", "Node", "nodes", "", name)
      .With("/status/conditions",
            boost::json::array{boost::json::object{{"type", "Ready"}, {"status", ready}}});
}

// With no `claim_uid` it is only set aside for that claim.
inline Object CsiVolume(const std::string& name, std::string_view reclaim_policy,
                        const std::string& claim_ns, const std::string& claim,
                        const std::string& claim_uid) {
  return MakeObject("v1", "PersistentVolume", "persistentvolumes", "", name)
      .With("/spec", boost::json::parse(R"({"capacity": {"storage": "1Gi"},
          "accessModes": ["ReadWriteOnce"], "csi": {"driver": "disk.example.com"}})"))
      .With("/metadata/annotations", {{"pv.kubernetes.io/provisioned-by", "disk.example.com"}})
      .With("/spec/csi/volumeHandle", name)
      .With("/spec/persistentVolumeReclaimPolicy", reclaim_policy)
      .With("/spec/claimRef", {{"namespace", claim_ns}, {"name", claim}, {"uid", claim_uid}});
}

inline constexpr const char* kSnapshotGroup = "snapshot.storage.k8s.io";

// The snapshotter's types, without their schemas.
inline void InstallSnapshotCrds(AdminClient& admin) {
  const auto crd = [](const char* kind, const std::string& plural, const char* scope) {
    return Crd(kSnapshotGroup, kind)
        .With("/metadata/name", plural + "." + kSnapshotGroup)
        .With("/metadata/annotations", {{"api-approved.kubernetes.io", "unapproved, for a test"}})
        .With("/spec/names/plural", plural)
        .With("/spec/scope", scope);
  };
  admin.InstallCrds({crd("VolumeSnapshot", "volumesnapshots", "Namespaced"),
                     crd("VolumeSnapshotContent", "volumesnapshotcontents", "Cluster"),
                     crd("VolumeSnapshotClass", "volumesnapshotclasses", "Cluster")});
}

inline Object SnapshotContent(const std::string& name, std::string_view deletion_policy,
                              const std::string& ns, const std::string& snapshot,
                              const std::string& uid) {
  return CustomObject(kSnapshotGroup, "VolumeSnapshotContent", "", name)
      .With("/spec/deletionPolicy", deletion_policy)
      .With("/spec/volumeSnapshotRef", {{"namespace", ns}, {"name", snapshot}, {"uid", uid}});
}

inline std::vector<std::string> Lines(const std::string& text) {
  return absl::StrSplit(absl::StripSuffix(text, "\n"), '\n');
}

// The commands that `text` suggests, each on one line: indented, or in a row of the table of
// causes.
inline std::vector<std::string> CommandsIn(const std::string& text,
                                           const std::string& program = "nsctl") {
  std::vector<std::string> commands;
  for (const std::string& line : Lines(absl::StrReplaceAll(text, {{"\\\n", ""}}))) {
    const std::size_t start = line.find(" " + program + " ");
    if (start != std::string::npos && line.find_first_not_of(" 0123456789.smhd") > start) {
      commands.push_back(line.substr(start));
    }
  }
  return commands;
}

}  // namespace nsctl::test
