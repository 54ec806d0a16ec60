#include "nsctl/unstick.h"

#include "absl/strings/str_join.h"
#include "stuck/stuck_test.h"

namespace nsctl::test {
namespace {

class UnstickCommand : public StuckTest {
 protected:
  static std::string FinalizerOf(const Object& object, int index = 0) {
    return StringAt(admin().Get(object.path()), "/metadata/finalizers/" + std::to_string(index));
  }

  const std::string flag_ = std::string("--finalizer=") + kHold;
  const TempDir directory_;
};

TEST_F(UnstickCommand, RemovesOneFinalizerFromTerminatingObjectsAndRecordsIt) {
  const std::string ns = NewNamespace();
  const Object only = Terminating(ConfigMap(ns, "only").WithFinalizer(kHold));
  const Object both = Terminating(
      Secret(ns, "both")
          .With("/metadata/finalizers", boost::json::array{kHold, "example.com/other"}));
  const Object alive = ConfigMap(ns, "alive").WithFinalizer(kHold);
  admin().Create(alive);
  const Object neighbour = Terminating(ConfigMap(NewNamespace(), "only").WithFinalizer(kHold));
  const std::filesystem::path audit = directory_.path() / "audit";
  const std::vector<std::string> act = {"unstick", ns, flag_, "--yes",
                                        "--audit-file=" + audit.string()};
  EXPECT_THAT(Nsctl(act).err, HasSubstr("is not terminating"));
  admin().DeleteNamespaces({ns});

  EXPECT_EQ(NsctlJson({"unstick", ns, flag_}, 0).at("objects").as_array().size(), 2U);
  EXPECT_EQ(
      Nsctl({"unstick", ns, flag_, "--yes", "--audit-file=" + (audit / "x").string()}).exit_code,
      1);
  EXPECT_EQ(FinalizerOf(only), kHold);
  EXPECT_EQ(FinalizerOf(both), kHold);

  EXPECT_EQ(StringAt(NsctlJson(act, 0), "/changes/1/result"), "done");
  EXPECT_FALSE(admin().Exists(only.path()));
  EXPECT_EQ(FinalizerOf(both), "example.com/other");
  EXPECT_EQ(FinalizerOf(alive), kHold);
  EXPECT_EQ(FinalizerOf(neighbour), kHold);
  const std::string lines = ReadFile(audit);
  const auto second = boost::json::parse(lines.substr(lines.find('\n')));
  EXPECT_EQ(second.at("version"), 1);
  EXPECT_EQ(StringAt(second, "/object/name"), "both");
  EXPECT_EQ(StringAt(second, "/finalizers_before/1"), "example.com/other");
}

TEST_F(UnstickCommand, TakesSeveralNamespacesAndListsTheFinalizersThatArePresent) {
  const std::string batch = UniqueName("batch");
  std::vector<Object> held;
  const std::vector<std::string> names = NumberedNames(batch, 4);
  for (const std::string& ns : names) {
    admin().Create(Namespace(ns).WithLabel("batch", batch));
    held.push_back(Terminating(ConfigMap(ns, "held").WithFinalizer(kHold)));
  }
  admin().DeleteNamespaces({names[0], names[1], names[2]});
  const std::string selector = "--selector=batch=" + batch;
  EXPECT_THAT(Nsctl({"unstick", selector, "--finalizer=example.com/hodl"}).out,
              HasSubstr("are present:\n  example.com/hold\n"));
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"unstick", flag_},
                                             {"unstick", "", flag_},
                                             {"unstick", "--all", names[0], flag_},
                                             {"unstick", "--all"},
                                             {"unstick", "--all", flag_, "--node=a"},
                                             {"unstick", "-l", "a in (", flag_}}) {
    EXPECT_EQ(Nsctl(words).exit_code, 2) << words[1];
  }
  const std::string audit = "--audit-file=" + (directory_.path() / "audit").string();
  EXPECT_EQ(Nsctl({"unstick", names[0], names[3], flag_, "-y", audit}).exit_code, 1);
  EXPECT_EQ(Nsctl({"unstick", names[0], "gone", flag_, "-y", audit, "-o", "name"}).out,
            "configmaps/held\n");
  EXPECT_EQ(NsctlJson({"unstick", selector, flag_, "-y", audit}, 0).at("changes").as_array().size(),
            2U);
  EXPECT_FALSE(admin().Exists(held[2].path()));
  EXPECT_EQ(FinalizerOf(held[3]), kHold);
}

TEST_F(UnstickCommand, EachChangeGetsOneReadableRecordThatSaysWhoActed) {
  const std::string ns = NewNamespace();
  const Object held = Terminating(ConfigMap(ns, "held").WithFinalizer(kHold));
  admin().DeleteNamespaces({ns});
  const std::string torn = R"({"version":1,"time":")" + std::string(900, 'x');
  const auto audit = directory_.Write("audit", torn);
  const std::string command = absl::StrJoin(
      CommandLine({"unstick", ns, flag_, "--yes", "--audit-file=" + audit.string()}), " ");

  // The file may grow to 1,024 bytes, which is in the middle of the record.
  EXPECT_EQ(Paste("trap '' XFSZ; ulimit -f 1; " + command).exit_code, 1);
  EXPECT_EQ(ReadFile(audit), torn);
  EXPECT_EQ(FinalizerOf(held), kHold);

  EXPECT_EQ(Paste(command).exit_code, 0);
  const std::vector<std::string> lines = Lines(ReadFile(audit));
  ASSERT_EQ(lines.size(), 2U);
  const auto record = boost::json::parse(lines[1]);
  EXPECT_EQ(StringAt(record, "/user"), plane().minor_version() >= 28 ? "admin" : "");
  EXPECT_NE(StringAt(record, "/local_user"), "");
}

TEST_F(UnstickCommand, AStalePlanOrARacingWriterDoesNoHarm) {
  const std::string ns = NewNamespace();
  const Object held =
      Terminating(ConfigMap(ns, "held")
                      .With("/metadata/finalizers",
                            boost::json::array{kHold, "example.com/a", "example.com/b"}));
  admin().DeleteNamespaces({ns});
  const ClusterConfig cluster = plane().Config(Account::kAdmin);
  const UnstickPlan plan = PlanUnstick(cluster, {.names = {ns}}, {kHold}).value();
  int records = 0;
  const UnstickAudit race = [&](const UnstickRecord&) {
    EXPECT_EQ(FinalizerOf(held), kHold);
    if (++records == 1) {
      admin().Patch(held.path(), boost::json::parse(R"({"metadata":
          {"finalizers": ["example.com/hold", "example.com/b"]}})"));
    }
    return absl::OkStatus();
  };

  UnstickPlan other_namespace = plan;
  other_namespace.namespaces.at(0).uid = "earlier";
  UnstickPlan other_object = plan;
  other_object.objects.at(0).uid = "earlier";
  for (const UnstickPlan& stale : {other_namespace, other_object}) {
    EXPECT_EQ(Unstick(cluster, stale, race).value().at(0).result, Change::Result::kSkipped);
  }
  EXPECT_EQ(records, 0);

  EXPECT_EQ(Unstick(cluster, plan, race).value().at(0).result, Change::Result::kDone);
  EXPECT_EQ(records, 2);
  EXPECT_EQ(FinalizerOf(held), "example.com/b");
}

}  // namespace
}  // namespace nsctl::test
