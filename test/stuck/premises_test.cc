// Nothing is deleted, and no command that deletes is offered, on a read that failed or was
// narrowed, or on this machine's clock.
#include "nsctl/delete.h"
#include "nsctl/explain.h"
#include "nsctl/orphans.h"
#include "nsctl/unstick.h"
#include "stuck/proxy.h"
#include "stuck/stuck_test.h"

namespace nsctl::test {
namespace {

using std::chrono::hours;

class Premises : public StuckTest {
 protected:
  static ClusterConfig Direct() { return plane().Config(Account::kAdmin); }

  // Makes a call of the library from a machine whose clock is `ahead` of the cluster's.
  template <typename Result, typename... Params, typename... Args>
  static Result WithClock(hours ahead, Handle (*call)(Connection, Params...), const Args&... args) {
    struct Shifted : Clock {
      TimePoint Now() const override { return inner->Now(); }
      WallTime WallNow() const override { return inner->WallNow() + shift; }
      Handle Schedule(Duration delay, std::function<void()> task) override {
        return inner->Schedule(delay, std::move(task));
      }
      void Post(std::function<void()> task) override { inner->Post(std::move(task)); }

      std::shared_ptr<Clock> inner;
      hours shift{};
    };
    const std::unique_ptr<EventLoop> loop = EventLoop::Open(Direct()).value();
    Connection connection = loop->connection();
    const auto shifted = std::make_shared<Shifted>();
    shifted->shift = ahead;
    shifted->inner = std::exchange(connection.clock, shifted);
    return loop
        ->Wait<absl::StatusOr<Result>>([&](auto done) { return call(connection, args..., done); })
        .value();
  }

  // A claim, and a volume that is erased with a Secret beside the claim. No controller runs here,
  // so both lose the finalizers that admission gave them.
  static std::pair<Object, Object> ClaimWithDisk(const std::string& ns) {
    const Object claim = PersistentVolumeClaim(ns, "data").With("/spec/volumeName", ns);
    const Object volume =
        CsiVolume(ns, "Delete", ns, "data", StringAt(admin().Create(claim), "/metadata/uid"))
            .With("/spec/csi/controllerPublishSecretRef", {{"namespace", ns}, {"name", "key"}});
    admin().Create(volume);
    for (const Object& object : {claim, volume}) admin().RemoveFinalizers(object.path());
    return {claim, volume};
  }

  static Change DrainThrough(const Proxy& proxy, const std::string& ns) {
    const DeleteOptions options{.timeout = kPatience, .drain = true, .wait = false};
    const DeletionPlan plan = PlanDeletion(Direct(), {.names = {ns}}).value();
    return DeleteNamespaces(proxy.cluster(), plan, options).value().at(0);
  }
};

// kubectl#531.
TEST_F(Premises, AgeIsTakenOnTheServersClock) {
  const NamespaceQuery query{.names = {NewNamespace()}};
  const auto chosen = [&](hours ahead, Duration age) {
    return WithClock<DeletionPlan>(ahead, PlanDeletion, query, DeleteOptions{.older_than = age})
        .namespaces.size();
  };
  EXPECT_EQ(chosen(hours(6), hours(1)), 0U);
  EXPECT_TRUE(WaitFor([&] { return chosen(hours(-6), std::chrono::seconds(1)) == 1; }));

  const Proxy without_date(Direct());
  EXPECT_TRUE(PlanDeletion(without_date.cluster(), query).ok());
  EXPECT_THAT(
      PlanDeletion(without_date.cluster(), query, {.older_than = hours(1)}).status().ToString(),
      HasSubstr("no Date header"));
}

TEST_F(Premises, APodIsOverdueOnlyOnTheServersClock) {
  const std::string ns = NewNamespace();
  const Object pod =
      Terminating(Pod(ns, "slow", "lost").With("/spec/terminationGracePeriodSeconds", 3600));
  admin().DeleteNamespaces({ns});
  const Explanation look =
      WithClock<std::vector<Explanation>>(hours(6), Explain, std::vector{ns}, InspectOptions())
          .at(0);
  EXPECT_EQ(look.blockers.at(0).cause, "pods are in their grace period");
  EXPECT_LT(look.explained_at.value() - look.deleted_at.value(), hours(1));
  EXPECT_THAT(WithClock<UnstickPlan>(hours(6), PlanUnstick, NamespaceQuery{{ns}},
                                     Obstacle{.node = "lost"}, InspectOptions())
                  .objects,
              IsEmpty());
  admin().Delete(pod.path() + "?gracePeriodSeconds=0");
}

// capsule-proxy#1055.
TEST_F(Premises, ANamespaceThatAListLeavesOutIsNotAbsent) {
  const std::string live = NewNamespace();
  const std::string gone = NewNamespace();
  const Object orphan = Secret(gone, "loose");
  admin().CreateAll({Secret(live, "in-use"), orphan});
  BlankFinalizers(gone);
  const auto hidden = Proxy::Narrowing("/api/v1/namespaces");

  const OrphanReport report = FindOrphans(Proxy(Direct(), {hidden}).cluster()).value();
  ASSERT_EQ(report.orphans.size(), 1U);
  EXPECT_EQ(report.orphans[0].object.ns, gone);
  for (const Tie& tie : report.dangling) {
    EXPECT_FALSE(admin().Exists(Namespace(tie.inside.ns).path())) << tie.message;
  }
  EXPECT_THAT(report.unreadable, IsEmpty());

  const Proxy refusing(Direct(), {hidden, Proxy::Failing("/api/v1/namespaces/", 403)});
  const OrphanReport unsure = FindOrphans(refusing.cluster()).value();
  EXPECT_THAT(unsure.orphans, IsEmpty());
  EXPECT_THAT(unsure.dangling, IsEmpty());
  EXPECT_THAT(unsure.unreadable.at(0).cause, HasSubstr("cannot tell whether"));
  admin().Delete(orphan.path());
}

TEST_F(Premises, AProtectedDependentIsFoundThoughListsAreNarrowedAndNotRuledOutWhenOneFails) {
  const Object root = Namespace(NewNamespace());
  const ScopedObject upper(admin(), OwnedBy(Role("", root.name(), "[]"), root));
  const Object lower = OwnedBy(ClusterRoleBinding(root.name(), "view", "User", "nobody"),
                               Role("", root.name(), "[]"));
  const ScopedObject lower_exists(admin(), lower);
  const Object kept = OwnedBy(Namespace(UniqueName("kept")), lower);
  admin().Create(kept);
  const auto refusal = [&](const std::vector<Proxy::Rule>& rules) {
    return PlanDeletion(Proxy(Direct(), rules).cluster(), {.names = {root.name()}},
                        {.protected_namespaces = {kept.name()}})
        .status()
        .ToString();
  };
  const std::string roles = Role("", "any", "[]").collection;
  EXPECT_THAT(refusal({Proxy::Narrowing(root.collection), Proxy::Narrowing(roles)}),
              HasSubstr("would take namespace " + kept.name()));
  EXPECT_THAT(refusal({Proxy::Failing(roles, 500)}), HasSubstr("cannot tell whether"));
}

TEST_F(Premises, ADrainWaitsForOneNamespacesDiskThoughAnotherIsSpared) {
  const std::string a = NewNamespace("a");
  const std::string b = NewNamespace("b");
  const auto [claim, volume] = ClaimWithDisk(a);
  const auto [spared_claim, spared_volume] = ClaimWithDisk(b);
  const Object held = Secret(b, "held").WithFinalizer(kHold);
  admin().Create(held);
  Process command(
      CommandLine({"delete", a, b, "--drain", "--order=secrets", "--namespace-selector=!keep"}));
  ASSERT_TRUE(WaitFor([&] { return IsTerminating(held); })) << command.Stderr();
  admin().Patch(Namespace(b).path(), Namespace(b).WithLabel("keep", "").body);
  ASSERT_TRUE(command.WaitForOutput("waiting for volume " + a + " to be erased"));
  EXPECT_TRUE(IsActive(a));
  admin().Delete(volume.path());
  EXPECT_EQ(command.Wait(), 1);
  EXPECT_THAT(admin().RemainingNamespaces({a, b}), ElementsAre(b));
  EXPECT_TRUE(admin().Exists(spared_claim.path()));
  admin().Delete(spared_volume.path());
}

TEST_F(Premises, ASecondDrainWaitsForTheDiskWhoseClaimTheFirstDeleted) {
  const std::string ns = NewNamespace();
  const auto [claim, volume] = ClaimWithDisk(ns);
  admin().Delete(claim.path());
  Process command(CommandLine({"delete", ns, "--drain"}));
  ASSERT_TRUE(command.WaitForOutput("waiting for volume " + ns + " to be erased"));
  EXPECT_TRUE(IsActive(ns));
  admin().Delete(volume.path());
  EXPECT_EQ(command.Wait(), 0) << command.Stdout();
}

TEST_F(Premises, ADrainThatCannotSeeTheDisksTouchesNothing) {
  const std::string ns = NewNamespace();
  const auto [claim, volume] = ClaimWithDisk(ns);
  admin().Patch(volume.path(), boost::json::parse(R"({"spec": {"storageClassName": "fast"}})"));
  const std::vector<std::vector<Proxy::Rule>> faults = {
      {Proxy::Failing(volume.collection, 500)},
      {Proxy::Failing(volume.collection, 403)},
      {Proxy::Narrowing(volume.collection), Proxy::Failing(volume.path(), 403)},
      {Proxy::Failing(claim.collection, 403)},
      {Proxy::Failing("/apis/storage.k8s.io/v1/storageclasses", 500)}};
  for (const std::vector<Proxy::Rule>& rules : faults) {
    EXPECT_THAT(DrainThrough(Proxy(Direct(), rules), ns).detail,
                HasSubstr("cannot tell which disks need a Secret"));
    ASSERT_TRUE(IsActive(ns) && admin().Exists(claim.path()));
  }
  const std::string diskless = NewNamespace();
  EXPECT_EQ(DrainThrough(Proxy(Direct(), faults[1]), diskless).result, Change::Result::kPending);
  admin().Delete(volume.path());
}

TEST_F(Premises, NoCureIsOfferedForWhatAFailedOrNarrowedListHid) {
  const std::string ns = UniqueName("hidden");
  admin().Create(Namespace(ns).WithLabel("guarded", ns));
  const Object parameter = ConfigMap("default", ns);
  const ScopedObject parameter_exists(admin(), parameter);
  admin().Create(Pod(ns, "user"));
  Terminating(PersistentVolumeClaim(ns, "data"));
  admin().DeleteNamespaces({ns});
  std::optional<DenyingPolicy> policy;
  if (plane().minor_version() >= 30) {
    policy.emplace(admin(), ns, "UPDATE", "persistentvolumeclaims", "true",
                   R"({"namespace": "default", "name": ")" + ns + "\"}");
  }
  const Proxy proxy(Direct(),
                    {Proxy::Failing(Pod(ns, "any").collection, 403),
                     Proxy::Failing("/api/v1/pods", 403), Proxy::Narrowing(parameter.collection)});
  const std::vector<Blocker> blockers = Explain(proxy.cluster(), {ns}).value().at(0).blockers;
  EXPECT_EQ(std::ranges::count(blockers, "kubernetes.io/pvc-protection", &Blocker::finalizer), 1);
  for (const Blocker& blocker : blockers) {
    EXPECT_THAT(blocker.next_step, IsEmpty()) << blocker.message;
  }
}

}  // namespace
}  // namespace nsctl::test
