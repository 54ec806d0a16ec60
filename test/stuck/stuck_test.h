// Runs the nsctl command against the shared control plane, where no controller runs.
#pragma once

#include <gmock/gmock.h>

#include <boost/json/parse.hpp>
#include <string>
#include <vector>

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
  static std::vector<std::string> CommandLine(std::vector<std::string> words,
                                              Account account = Account::kAdmin) {
    if (words[0] == "delete") words.emplace_back("--hold=0");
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

  // What people do to a stuck namespace.
  static void BlankFinalizers(const std::string& ns) {
    const std::string path = Namespace(ns).path();
    boost::json::value object = admin().Delete(path);
    object.at("spec").as_object().erase("finalizers");
    admin().Put(path + "/finalize", object);
  }

  // Runs a suggested command in a shell, as if it had been pasted.
  static CommandResult Paste(const std::string& command) {
    const std::string tools = FindTool("kubectl").value().parent_path();
    const std::string programs = std::filesystem::path(NSCTL_PROGRAM).parent_path();
    const TempDir home;
    return RunCommand({"bash", "-c", command},
                      {.environment = {"PATH=" + programs + ":" + tools + ":/usr/bin:/bin",
                                       "HOME=" + home.path().string()}});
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

}  // namespace nsctl::test
