#include "simulation/workload.h"

#include <fmt/core.h>

#include <boost/json.hpp>
#include <stdexcept>

#include "simulation/weather.h"

namespace nsctl::simulation {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kNoFinalizers = R"({"metadata":{"finalizers":null}})";
constexpr std::string_view kForeignFinalizer = "example.com/keeper";

void Must(const absl::Status& status) {
  if (!status.ok()) throw std::logic_error("the workload failed: " + status.ToString());
}

}  // namespace

Workload::Workload(World& world, Tally& tally)
    : world_(world),
      dice_(world.dice),
      server_(world.server),
      tally_(tally),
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
    if (change.resource == "namespaces" && change.kind == fake::ObjectChanged::Kind::kRemoved) {
      OnRemoved(*current_.find(change.name)->second);
    }
  });
  // Each name is a prefix of the next, to catch any confusion between neighbours.
  std::string name = "n";
  for (int left = dice_.Between(2, 5); left > 0; --left, name += "-x") Begin(name);
}

std::vector<std::string> Workload::DamagedNamespaces() const {
  std::vector<std::string> damaged;
  for (const Life& life : lives_) {
    for (const Item& item : life.items) {
      if (!life.deleted && (item.resource == "pods" || item.resource == "configmaps") &&
          !server_.Get(item.resource, life.name, item.name)) {
        damaged.push_back(life.name);
        break;
      }
    }
  }
  return damaged;
}

void Workload::Begin(const std::string& name) {
  if (current_.contains(name)) ++tally_["reused names"];
  Life& life = lives_.emplace_back(Life{.name = name});
  current_[name] = &life;
  const std::string finalizers = fmt::format(R"("finalizers":["{}"])", kForeignFinalizer);
  const int holder = dice_.Between(1, 8);
  Must(server_.Create(
      "namespaces", "", name,
      fmt::format(
          R"({{"metadata":{{"labels":{{"team":"a"}},"annotations":{{"note":"\"é\""}}{}}},"spec":{{{}}}}})",
          holder == 1 ? "," + finalizers : "", holder == 2 ? finalizers : "")));
  if (dice_.OneIn(4)) {
    server_.Call(Method::kPatch, "/api/v1/namespaces/" + name + "/status",
                 R"({"status":{"conditions":[{"type":"Billed","status":"True"}]}})");
  }
  for (int left = dice_.Between(0, 5); left > 0; --left) AddItem(life, AnyResource());
  for (int left = dice_.OneIn(10) ? 16 : 0; left > 0; --left) AddItem(life, "configmaps");

  // Whole multiples of ten seconds make deletions coincide, and so share a sweep.
  const Duration to_next_burst = 10s - (world_.clock->Now() - world_.start) % 10s;
  const Duration lifetime =
      dice_.Pick<Duration>({dice_.UpTo(1s), dice_.UpTo(40s), to_next_burst, to_next_burst, kStorm});
  Later(life, lifetime, [this, &life] {
    if (world_.InStorm()) Delete(life);
  });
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
  life.deleted = true;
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
  if (dice_.OneIn(3)) {
    const Duration latest = dice_.Pick<Duration>({2s, 10s});
    Later(life, dice_.UpTo(latest), [this, &life] { FinalizeAsAnotherController(life); });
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
  for (const Item& item : life.items) {
    api_down |=
        absl::IsUnavailable(server_.Patch(item.resource, life.name, item.name, kNoFinalizers));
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

void Workload::FinalizeAsAnotherController(Life& life) {
  for (const Item& item : life.items) {
    server_.Patch(item.resource, life.name, item.name, kNoFinalizers).IgnoreError();
    server_.Delete(item.resource, life.name, item.name).IgnoreError();
  }
  server_.Call(Method::kDelete, "/api/v1/namespaces/" + life.name + "/pods?gracePeriodSeconds=0");
  if (server_.CountObjects({}, life.name) > 0) return;
  ++tally_["finalized by another controller"];
  life.reusable_at = world_.clock->Now() + world_.config.identity_window + world_.MaxLatency();
  life.sealed = true;
  // The worst case for a reused name: no watch ever tells of the old one going.
  fake::FaultConfig unheard = world_.faults;
  if (world_.InStorm() && dice_.OneIn(2)) unheard.watch_silence = 1;
  server_.SetFaults(unheard);
  DropSpecFinalizer(life, "kubernetes");
  server_.SetFaults(world_.faults);
}

void Workload::OnRemoved(Life& life) {
  life.gone = true;
  if (!world_.InStorm() || dice_.OneIn(4)) return;
  const Duration wait = std::max(Duration::zero(), life.reusable_at - world_.clock->Now());
  world_.After(wait, [this, &life] { Begin(life.name); });
}

void Workload::Later(Life& life, Duration delay, std::function<void()> action) {
  world_.After(delay, [&life, action = std::move(action)] {
    if (!life.gone) action();
  });
}

}  // namespace nsctl::simulation
