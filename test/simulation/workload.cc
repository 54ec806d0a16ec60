#include "simulation/workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json.hpp>

#include "simulation/weather.h"
#include "support/admin_client.h"

namespace nsctl::simulation {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kNoFinalizers = R"({"metadata":{"finalizers":null}})";
constexpr std::string_view kForeignFinalizer = "example.com/keeper";

// The apiserver's limit on a create.
constexpr Duration kSlowestCreate = 34s;

std::string SlowName(const std::string& namespace_uid, int number) {
  return fmt::format("slow-{}-{}", number, namespace_uid);
}

}  // namespace

Workload::Workload(World& world)
    : world_(world),
      dice_(world.dice),
      server_(world.server),
      tally_(world.tally),
      resources_(world.server_config.builtin_resources) {
  resources_.emplace_back("pods");
  if (dice_.OneIn(2)) {
    Must(server_.InstallCrd({"example.com", "widgets", "Widget"}));
    resources_.emplace_back("widgets.example.com");
    if (dice_.OneIn(4)) {
      world_.After(dice_.UpTo(kStorm), [this] {
        Must(server_.Delete("customresourcedefinitions.apiextensions.k8s.io", "",
                            "widgets.example.com"));
      });
    }
  }
  if (dice_.OneIn(3)) {
    Must(server_.InstallAggregatedApi(
        {kAggregatedGroup, "gadgets", "Gadget", "v1", dice_.OneIn(2)}));
    resources_.push_back(fmt::format("gadgets.{}", kAggregatedGroup));
  }
  server_.OnChange([this](const fake::ObjectChanged& change) {
    if (change.resource == "namespaces" && change.terminating) {
      OnChanged(*current_.find(change.name)->second,
                change.kind == fake::ObjectChanged::Kind::kRemoved);
    } else if (change.kind == fake::ObjectChanged::Kind::kRemoved &&
               change.resource == "configmaps") {
      OnConfigMapRemoved(*current_.find(change.ns)->second);
    }
  });
  // Each name is a prefix of the next, to catch any confusion between neighbours.
  std::string name = "n";
  for (int left = dice_.Between(2, 5); left > 0; --left, name += "-x") Begin(name);
  for (int left = world_.neighbours.crowd ? dice_.Between(8, 16) : 0; left > 0; --left)
    Begin(fmt::format("crowd-{}", left), /*in_crowd=*/true);
  for (int left = world_.neighbours.stock ? world_.neighbours.stuck_backlog : 0; left > 0; --left)
    AddStuck(fmt::format("stuck-{}", left));
}

void Workload::AddStuck(const std::string& name) {
  Life& life = lives_.emplace_back(Life{.name = name, .deleted = true});
  current_[name] = &life;
  Must(server_.CreateNamespace(name));
  Must(server_.Create("configmaps", name, "held",
                      R"({"metadata":{"finalizers":["example.com/hold"]}})"));
  Must(server_.DeleteNamespace(name));
  // Stock may overlook the object, which then holds the name's next life.
  world_.After(kStorm, [this, name] {
    server_.Patch("configmaps", name, "held", kNoFinalizers).IgnoreError();
  });
  ++tally_["stuck namespaces in stock's backlog"];
}

void Workload::CheckWhatIsLeft(const std::function<bool(const std::string&)>& is_remembered) const {
  for (const auto& [name, life] : current_) {
    const auto is_lost = [&, &ns = name](const Item& item) {
      return (item.resource == "pods" || item.resource == "configmaps") &&
             !server_.Get(item.resource, ns, item.name);
    };
    if (!life->deleted && std::ranges::any_of(life->items, is_lost))
      world_.Fail("the live namespace " + name + " lost objects");
    if (!life->gone) continue;
    if (!MayHoldOrphans(name) && server_.CountObjects({}, name) > 0)
      world_.Fail("objects outlived the namespace " + name);
    const bool removes = world_.config.remove_late_objects && world_.config.orphan_check_delay > 0s;
    if (!removes || !is_remembered(life->uid)) continue;
    for (int i = 0; i < life->slow_creates; ++i) {
      if (server_.Get("configmaps", name, SlowName(life->uid, i)))
        world_.Fail("a late object was not removed from " + name);
    }
  }
}

void Workload::Begin(const std::string& name, bool in_crowd) {
  Life& life =
      lives_.emplace_back(Life{.name = name, .first_of_its_name = !current_.contains(name)});
  if (!life.first_of_its_name) ++tally_["reused names"];
  current_[name] = &life;
  const std::string finalizers = fmt::format(R"("finalizers":["{}"])", kForeignFinalizer);
  life.is_disposable = world_.neighbours.fence && lives_.size() % 3 == 0;
  const int holder = dice_.Between(1, 8);
  Must(server_.Create(
      "namespaces", "", name,
      fmt::format(
          R"({{"metadata":{{"labels":{{"team":"a","nsctl/disposable":"{}"}},"annotations":{{"note":"\"é\""}}{}}},"spec":{{{}}}}})",
          life.is_disposable, holder == 1 ? "," + finalizers : "", holder == 2 ? finalizers : "")));
  life.uid =
      test::StringAt(boost::json::parse(*server_.Get("namespaces", "", name)), "/metadata/uid");
  life.has_spec_keeper = holder == 2;
  world_.Note("{} is created as {}", name, life.uid);
  if (dice_.OneIn(4)) {
    server_.Call(Method::kPatch, "/api/v1/namespaces/" + name + "/status",
                 R"({"status":{"conditions":[{"type":"Billed","status":"True"}]}})");
  }
  for (int left = dice_.Between(0, in_crowd ? 2 : 5); left > 0; --left)
    AddItem(life, AnyResource());
  for (int left = !in_crowd && dice_.OneIn(10) ? 16 : 0; left > 0; --left)
    AddItem(life, "configmaps");
  if (world_.config.clear_early || world_.neighbours.fence)
    AddItem(life, "networkpolicies.networking.k8s.io");
  if (!in_crowd && dice_.OneIn(6)) AddOperator(life);

  // Whole multiples of ten seconds make deletions coincide, and so share a sweep.
  const Duration to_next_burst = 10s - (world_.clock->Now() - world_.start) % 10s;
  const Duration lifetime = in_crowd ? 20s
                                     : dice_.Pick<Duration>({dice_.UpTo(1s), dice_.UpTo(40s),
                                                             to_next_burst, to_next_burst, kStorm});
  life.races_a_sweep = world_.neighbours.fence && !life.first_of_its_name &&
                       (world_.neighbours.stock || world_.neighbours.second_nsctl) &&
                       lifetime < world_.config.identity_window + world_.MaxLatency();
  if (life.races_a_sweep) ++tally_["names deleted twice in one sweep"];
  Later(life, lifetime, [this, &life] {
    if (world_.InStorm()) Delete(life);
  });
}

void Workload::AddOperator(Life& life) {
  life.has_operator =
      server_.Create("pods", life.name, "operator", R"({"spec":{"nodeName":"node"}})").ok() &&
      server_
          .Create("configmaps", life.name, "operand",
                  R"({"metadata":{"finalizers":["example.com/operator"]}})")
          .ok();
}

// It needs most of the hold, and its pod, to release its object.
void Workload::RunOperator(Life& life) {
  const std::optional<std::string> pod = server_.Get("pods", life.name, "operator");
  if (pod && pod->find("deletionTimestamp") == std::string::npos) {
    ++tally_["operators that had their time"];
  } else if (life.first_of_its_name || (!world_.neighbours.stock && !life.races_a_sweep)) {
    // In a name's later lives, stock's own hold may be cut short.
    world_.Fail("the operator of " + life.name + " was stopped during the hold");
  }
  server_.Patch("configmaps", life.name, "operand", kNoFinalizers).IgnoreError();
}

void Workload::CreateSlowly(Life& life) {
  const Duration delay = dice_.Pick<Duration>({dice_.UpTo(kSlowestCreate), kSlowestCreate});
  Must(server_.CreateSlowly("configmaps", life.name, SlowName(life.uid, life.slow_creates++),
                            delay));
  may_hold_orphans_.insert(life.name);
  ++tally_["slow creates"];
}

const std::string& Workload::AnyResource() {
  return resources_[dice_.Between(0, static_cast<int>(resources_.size()) - 1)];
}

bool Workload::AddItem(Life& life, const std::string& resource) {
  if (life.sealed) return false;
  const std::string name = fmt::format("item-{}", life.items.size());
  const bool held = dice_.OneIn(8);
  const bool bound = resource == "pods" && dice_.OneIn(2);
  const std::string body =
      fmt::format(R"({{"metadata":{{"finalizers":[{}]}},"spec":{{"nodeName":"{}"}}}})",
                  held ? R"("example.com/hold")" : "", bound ? "node" : "");
  // It fails if its API is down or its CRD has gone.
  if (!server_.Create(resource, life.name, name, body).ok()) return false;
  life.items.push_back({resource, name});
  return true;
}

void Workload::Delete(Life& life) {
  if (dice_.OneIn(6)) AddLateCrd(life);
  for (int left = world_.neighbours.slow_creates ? dice_.Between(0, 2) : 0; left > 0; --left)
    CreateSlowly(life);
  world_.Note("{} is deleted", life.name);
  life.deleted = true;
  life.deleted_at = world_.clock->Now();
  Must(server_.DeleteNamespace(life.name));
  ++tally_["deletions"];

  for (int left = dice_.Pick({0, 0, 1, 3}); left > 0; --left) {
    Later(life, dice_.UpTo(world_.AdmissionLag()), [this, &life] {
      if (AddItem(life, AnyResource())) ++tally_["late objects"];
    });
  }
  if (dice_.OneIn(6))
    Later(life, dice_.UpTo(world_.AdmissionLag()), [this, &life] { AddLateCrd(life); });
  if (dice_.OneIn(3)) {
    Later(life, world_.config.hold + dice_.UpTo(1s), [this, &life] {
      Must(server_.Patch("namespaces", "", life.name,
                         R"({"metadata":{"labels":{"edited":"yes"}}})"));
    });
  }
  if (life.has_operator) {
    Later(life, world_.AdmissionLag(), [this, &life] { RunOperator(life); });
  } else if (!world_.neighbours.stock &&
             (world_.neighbours.fence || !world_.config.guard_reused_names) && dice_.OneIn(4)) {
    // Not where nsctl would take that for a stock controller's work, and leave the rest to it.
    const Duration latest = dice_.Pick<Duration>({2s, 10s});
    Later(life, dice_.UpTo(latest), [this, &life] { FinalizeByHand(life); });
  }
  Later(life, world_.config.hold + dice_.UpTo(15s), [this, &life] { ReleaseItems(life); });
  Later(life, dice_.UpTo(20s), [this, &life] { ReleaseNamespace(life); });
}

void Workload::AddLateCrd(Life& life) {
  if (late_crds_ == 3) return;
  const int number = ++late_crds_;
  const fake::CustomType type{dice_.Pick({"example.com", "late.example.com"}),
                              fmt::format("late{}s", number), fmt::format("Late{}", number)};
  Must(server_.InstallCrd(type));
  if (AddItem(life, type.plural + "." + type.group)) ++tally_["late CRDs"];
}

void Workload::ReleaseItems(Life& life) {
  bool api_down = false;
  // What stock overlooked in the name's earlier lives is now in this one.
  for (const Life& owner : lives_) {
    if (owner.name != life.name) continue;
    for (const Item& item : owner.items) {
      api_down |=
          absl::IsUnavailable(server_.Patch(item.resource, life.name, item.name, kNoFinalizers));
    }
  }
  if (api_down) Later(life, 5s, [this, &life] { ReleaseItems(life); });
}

void Workload::DropSpecFinalizer(const Life& life, std::string_view finalizer) {
  if (life.gone) return;
  boost::json::value ns = boost::json::parse(*server_.Get("namespaces", "", life.name));
  boost::json::value* finalizers = ns.at("spec").as_object().if_contains("finalizers");
  if (finalizers == nullptr) return;
  boost::json::array& names = finalizers->as_array();
  names.erase(std::remove(names.begin(), names.end(), boost::json::value(finalizer)), names.end());
  server_.Call(Method::kPut, "/api/v1/namespaces/" + life.name + "/finalize",
               boost::json::serialize(ns));
}

void Workload::ReleaseNamespace(Life& life) {
  Must(server_.Patch("namespaces", "", life.name, kNoFinalizers));
  DropSpecFinalizer(life, kForeignFinalizer);
}

void Workload::FinalizeByHand(Life& life) {
  for (const Item& item : life.items) {
    server_.Patch(item.resource, life.name, item.name, kNoFinalizers).IgnoreError();
    server_.Delete(item.resource, life.name, item.name).IgnoreError();
  }
  server_.Call(Method::kDelete, "/api/v1/namespaces/" + life.name + "/pods?gracePeriodSeconds=0");
  if (server_.CountObjects({}, life.name) > 0) return;
  ++tally_["finalized by hand"];
  finalized_by_hand_.insert(life.uid);
  world_.Note("{} is finalized by hand", life.name);
  life.reusable_at = world_.clock->Now() + world_.config.identity_window + world_.MaxLatency();
  // The worst case for a reused name: no watch ever tells of the old one going.
  fake::FaultConfig unheard = world_.faults;
  if (world_.InStorm() && dice_.OneIn(2)) unheard.watch_silence = 1;
  server_.SetFaults(unheard);
  DropSpecFinalizer(life, "kubernetes");
  server_.SetFaults(world_.faults);
}

// What a lagging apiserver can do at worst: admit a pod once the others are known to be gone.
void Workload::OnConfigMapRemoved(Life& life) {
  if (!(world_.config.clear_early || life.is_disposable) || !life.deleted ||
      world_.clock->Now() >= life.deleted_at + world_.AdmissionLag()) {
    return;
  }
  ++tally_["objects cleared during the hold"];
  Later(life, Duration::zero(), [this, &life] {
    if (AddItem(life, "pods")) ++tally_["late pods after clearing"];
  });
}

void Workload::OnChanged(Life& life, bool removed) {
  if (!life.sealed &&
      (removed ||
       server_.Get("namespaces", "", life.name)->find(R"("kubernetes")") == std::string::npos)) {
    life.sealed = true;
    // Stock misses what discovery or a list hides from it. Of nsctl, the audit would tell.
    if (server_.CountObjects({}, life.name) > 0) may_hold_orphans_.insert(life.name);
  }
  if (removed) OnRemoved(life);
}

void Workload::OnRemoved(Life& life) {
  world_.Note("{} is gone", life.name);
  life.gone = true;
  if (!world_.neighbours.reused_names || !world_.InStorm() || dice_.OneIn(4)) return;
  if (life.has_spec_keeper && world_.neighbours.StockAloneMayLose()) return;
  const Duration wait = std::max(Duration::zero(), life.reusable_at - world_.clock->Now());
  world_.After(wait, [this, &life] { Begin(life.name); });
}

void Workload::Later(Life& life, Duration delay, std::function<void()> action) {
  world_.After(delay, [&life, action = std::move(action)] {
    if (!life.gone) action();
  });
}

}  // namespace nsctl::simulation
