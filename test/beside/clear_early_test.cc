// What --clear-early must leave alone until the hold is over.
#include <csignal>
#include <stdexcept>

#include "absl/strings/str_split.h"
#include "beside/beside_stock.h"
#include "support/relay.h"

namespace nsctl::test {
namespace {

using ClearingEarly = BesideStock;

bool IsTerminating(const boost::json::value& object) {
  return !StringAt(object, "/metadata/deletionTimestamp").empty();
}

// The etcd revision at which an object went. `created` is what its POST returned.
std::int64_t RevisionOfRemoval(AdminClient& admin, const Object& object,
                               const boost::json::value& created) {
  const std::string watch = object.collection + "?watch=true&timeoutSeconds=1&resourceVersion=" +
                            StringAt(created, "/metadata/resourceVersion");
  std::string revision;
  const auto replay = [&] {
    const std::string events = admin.Send(Method::kGet, watch).body;
    for (const absl::string_view line : absl::StrSplit(events, '\n', absl::SkipEmpty())) {
      const boost::json::value event = boost::json::parse(std::string(line));
      if (event.at("type") == "DELETED" &&
          StringAt(event, "/object/metadata/name") == object.name())
        revision = StringAt(event, "/object/metadata/resourceVersion");
    }
    return !revision.empty();
  };
  if (!WaitFor(replay)) throw std::runtime_error("no watch saw " + object.path() + " go");
  return std::stoll(revision);
}

TEST_F(ClearingEarly, WhatALaggingApiserverAdmitsGoesTooAndItsPodBeforeTheNetworkPolicy) {
  const Object policy = NetworkPolicy("shop", "deny-all");
  const Object first_pod = Pod("shop", "first", "node-1");
  const Object settings = ConfigMap("shop", "settings");
  admin().Create(Namespace("shop"));
  const boost::json::value policy_created = admin().Create(policy);
  admin().CreateAll({first_pod, settings});

  // The second apiserver reaches namespaces, and nothing else, through the relay.
  ClusterConfig etcd;
  etcd.server = plane().etcd_url();
  Relay namespace_link(etcd, Duration::zero());
  const SecondApiserver second = plane().StartSecondApiserver(
      {"--etcd-servers-overrides=/namespaces#" + namespace_link.config().server});
  AdminClient lagging(second.admin);
  const Object late_pod = Pod("shop", "late", "node-1");
  // One type that the early clearing emptied, and one that it found empty.
  const std::vector<Object> late_others = {ConfigMap("shop", "late"), Secret("shop", "late")};
  const auto nsctl = StartRun(plane().Config(Account::kVisitor),
                              {"--clear-early", "--hold=10s", "--guard-reused-names=false"});
  namespace_link.Freeze();
  const auto stop_as_a_kubelet = [&](const Object& pod) {
    admin().Delete(pod.path() + "?gracePeriodSeconds=0");
  };

  admin().DeleteNamespaces({"shop"});
  ASSERT_TRUE(WaitFor([&] { return IsTerminating(admin().Get(first_pod.path())); }));
  stop_as_a_kubelet(first_pod);
  ASSERT_TRUE(WaitFor([&] { return !admin().Exists(settings.path()); })) << nsctl->Stderr();
  // However slow the creates are, they now precede all that nsctl does after the hold.
  nsctl->Signal(SIGSTOP);
  ASSERT_THAT(ObjectsIn(admin(), {"shop"}),
              testing::ElementsAre("shop/networkpolicies.networking.k8s.io/deny-all"))
      << "the rest did not go early, or the policy did";
  ASSERT_EQ(admin().Send(Method::kPost, late_pod.collection, late_pod.body).status, 403);
  const boost::json::value late_pod_created = lagging.Create(late_pod);
  lagging.CreateAll(late_others);
  nsctl->Signal(SIGCONT);

  // The pod runs on until nsctl has ended a pass, and so has had its chance to go wrong.
  ASSERT_TRUE(WaitFor([&] {
    return IsTerminating(admin().Get(late_pod.path())) &&
           StringAt(admin().Condition("shop", "NamespaceContentRemaining"), "/status") == "True";
  })) << nsctl->Stderr();
  stop_as_a_kubelet(late_pod);
  ASSERT_TRUE(admin().WaitUntilGone({"shop"})) << nsctl->Stderr();
  EXPECT_THAT(ObjectsIn(admin(), {"shop"}), testing::IsEmpty());
  EXPECT_LT(RevisionOfRemoval(admin(), late_pod, late_pod_created),
            RevisionOfRemoval(admin(), policy, policy_created));
}

TEST_F(ClearingEarly, AThirdPartysFinalizerAnywhereSparesAllButUnscheduledPods) {
  constexpr const char* kOperator = "example.com/operator";
  admin().InstallCrds({Crd("example.com", "Widget")});
  const Object in_metadata = Namespace("in-metadata").WithFinalizer(kOperator);
  const Object in_spec =
      Namespace("in-spec").With("/spec/finalizers", boost::json::array{kOperator, "kubernetes"});
  const std::vector<Object> held = {
      Secret("on-a-secret", "held").WithFinalizer(kOperator),
      Pod("on-a-pod", "held", "node-1").WithFinalizer(kOperator),
      // These two types are never cleared early, but must be looked at.
      NetworkPolicy("on-a-policy", "held").WithFinalizer(kOperator),
      CustomObject("example.com", "Widget", "on-a-widget", "held").WithFinalizer(kOperator)};
  Words names = {in_metadata.name(), in_spec.name()};
  admin().CreateAll({in_metadata, in_spec});
  for (const Object& object : held) {
    names.push_back(StringAt(object.body, "/metadata/namespace"));
    admin().Create(Namespace(names.back()));
  }
  std::vector<Object> spared = held;
  for (const std::string& ns : names) {
    spared.insert(spared.end(), {ConfigMap(ns, "settings"), Deployment(ns, "operator")});
    // With no pod, nothing but the finalizer stands in the way of the rest.
    if (ns == "on-a-secret") continue;
    spared.push_back(Pod(ns, "operator", "node-1"));
    admin().Create(Pod(ns, "unscheduled"));
  }
  admin().CreateAll(spared);

  // Both holds last as long as the test needs.
  const auto stock = plane().StartControllerManager();
  stock->Signal(SIGSTOP);
  const auto nsctl = StartRun(plane().Config(Account::kVisitor), {"--clear-early", "--hold=10m"});
  admin().DeleteNamespaces(names);
  // Once two younger namespaces have been cleared in turn, nsctl has passed the others over.
  for (const std::string& plain : NumberedNames("plain", 2)) {
    const Object settings = ConfigMap(plain, "settings");
    admin().Create(Namespace(plain));
    admin().Create(settings);
    admin().DeleteNamespaces({plain});
    ASSERT_TRUE(WaitFor([&] { return !admin().Exists(settings.path()); })) << nsctl->Stderr();
    names.push_back(plain);
  }
  for (const Object& object : spared) {
    const Reply reply = admin().Send(Method::kGet, object.path());
    EXPECT_TRUE(reply.ok() && !IsTerminating(reply.Json())) << object.path();
  }

  // The operators and the kubelet do their part, and stock finishes what nsctl began.
  for (const Object& object : held) admin().RemoveFinalizers(object.path());
  admin().RemoveFinalizers(in_metadata.path());
  boost::json::value released = admin().Get(in_spec.path());
  released.at("spec").at("finalizers") = boost::json::array{"kubernetes"};
  admin().Put(in_spec.path() + "/finalize", released);
  for (const std::string& ns : names)
    admin().Delete(Pod(ns, "any").collection, boost::json::object{{"gracePeriodSeconds", 0}});
  stock->Signal(SIGCONT);
  ASSERT_TRUE(admin().WaitUntilGone(names));
  EXPECT_THAT(ObjectsIn(admin(), names), testing::IsEmpty());
}

}  // namespace
}  // namespace nsctl::test
