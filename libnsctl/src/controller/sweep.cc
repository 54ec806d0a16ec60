#include "controller/sweep.h"

#include <array>

#include "controller/pass.h"

namespace nsctl::core {
namespace {

// A round stops waiting for stragglers after this long without a new asker. Many
// stragglers are a queue, which pauses whenever others' reads and writes go first.
constexpr Duration kProofPatience = std::chrono::milliseconds(250);
constexpr Duration kPatiencePerStraggler = std::chrono::milliseconds(2);
// After this long it also goes once half of the askers are there, and have deleted
// as much as it would list. So all such rounds together list no more than was deleted.
constexpr Duration kProofInterval = std::chrono::seconds(1);
// Bounds the queued requests of a census that asks each namespace for each type.
constexpr int kMaxQueuedProbes = 1024;
// Every delete waits for the answer about pods. The others are what most namespaces
// hold: the apiserver can take 100 ms from one consistent read of a type to the next,
// so an early census means an early proof.
constexpr std::array kReadFirst = {"pods",
                                   "configmaps",
                                   "serviceaccounts",
                                   "secrets",
                                   "services",
                                   "deployments.apps",
                                   "replicasets.apps",
                                   "rolebindings.rbac.authorization.k8s.io",
                                   "roles.rbac.authorization.k8s.io"};

}  // namespace

void Sweep::Start(std::vector<std::shared_ptr<Pass>> passes, TimePoint not_before) {
  discovery_ = services_.discovery.Get(
      not_before, [this, members = std::vector<std::weak_ptr<Pass>>(passes.begin(), passes.end())](
                      absl::StatusOr<SnapshotRef> snapshot) {
        for (const auto& member : members) {
          const auto pass = member.lock();
          if (!pass) continue;
          if (snapshot.ok()) services_.discovery.RecordUse();
          pass->OnDiscovery(snapshot);
        }
        if (snapshot.ok()) TakeCensus(members, **snapshot);
      });
}

std::shared_ptr<const Sweep::Audience> Sweep::Gather(
    const std::vector<std::weak_ptr<Pass>>& passes) {
  std::vector<std::shared_ptr<Pass>> alive;
  for (const auto& member : passes) {
    if (auto pass = member.lock()) alive.push_back(std::move(pass));
  }
  std::ranges::sort(alive, {}, &Pass::name);
  auto audience = std::make_shared<Audience>();
  for (const auto& pass : alive) {
    audience->passes.push_back(pass);
    audience->names.push_back(pass->name());
  }
  return audience;
}

void Sweep::TakeCensus(const std::vector<std::weak_ptr<Pass>>& passes, const Snapshot& snapshot) {
  const auto& types = snapshot.found.types;
  survey_width_ = std::clamp(kMaxQueuedProbes / static_cast<int>(types.size()), 1,
                             services_.context.config.client.max_in_flight);
  std::vector<std::weak_ptr<Pass>> full;
  std::map<std::string, std::vector<std::weak_ptr<Pass>>> rechecks;
  for (const auto& member : passes) {
    const auto pass = member.lock();
    if (!pass) continue;
    if (pass->scope() == nullptr) {
      full.push_back(member);
    } else {
      for (const std::string& type : *pass->scope()) rechecks[type].push_back(member);
    }
  }
  const auto everyone = Gather(full);
  const auto count = [&](const std::string& name, const TypeRef& type) {
    if (NeedsCensus(services_.context.config, snapshot, *type)) Read(type, everyone, false);
    if (rechecks.contains(name) && CanBeCounted(services_.context.config, *type)) {
      Read(type, Gather(rechecks[name]), true);
    }
  };
  for (const char* name : kReadFirst) {
    if (const auto type = types.find(name); type != types.end()) count(name, type->second);
  }
  for (const auto& [name, type] : types) {
    if (std::ranges::find(kReadFirst, name) == kReadFirst.end()) count(name, type);
  }
}

void Sweep::ExpectProof(const TypeRef& type) { ++rounds_[type->Name()].expected; }

void Sweep::UnexpectProof(const TypeRef& type) {
  ProofRound& round = rounds_[type->Name()];
  if (--round.expected == 0 && !round.waiting.empty()) ConsiderRound(type, Duration::zero());
}

void Sweep::AskProof(const TypeRef& type, std::weak_ptr<Pass> pass, std::int64_t deleted) {
  ProofRound& round = rounds_[type->Name()];
  round.deleted += deleted;
  round.last_asked = services_.context.clock.Now();
  round.waiting.push_back(std::move(pass));
  if (round.waiting.size() > 1) return;
  round.first_asked = round.last_asked;
  ConsiderRound(type, Duration::zero());
}

void Sweep::ConsiderRound(const TypeRef& type, Duration delay) {
  ProofRound& round = rounds_[type->Name()];
  round.timer = services_.context.clock.Schedule(delay, [this, type, &round] {
    const TimePoint now = services_.context.clock.Now();
    const bool shares = !type->aggregated && services_.context.config.sweep.census;
    const bool half_there = std::ssize(round.waiting) >= round.expected &&
                            now - round.first_asked >= kProofInterval &&
                            round.deleted >= services_.planner.SizeOf(*type);
    const TimePoint gives_up =
        round.last_asked + kProofPatience + round.expected * kPatiencePerStraggler;
    if (shares && round.expected > 0 && !half_there && now < gives_up) {
      return ConsiderRound(type, std::min(gives_up - now, kProofPatience));
    }
    round.deleted = 0;
    Read(type, Gather(std::exchange(round.waiting, {})), true);
  });
}

void Sweep::Read(const TypeRef& type, const std::shared_ptr<const Audience>& audience,
                 bool count_all) {
  if (audience->names.empty()) return;
  const auto survey = surveys_.emplace(surveys_.end());
  *survey = RunSurvey(
      services_.context, services_.planner,
      {.type = type,
       .namespaces = {audience, &audience->names},
       .count_all = count_all,
       .lane = services_.crew.read_lane,
       .width = survey_width_},
      [type, audience](std::size_t index, absl::StatusOr<Tally> tally) {
        if (const auto pass = audience->passes[index].lock()) pass->OnRead(type, std::move(tally));
      },
      [this, survey](std::int64_t) { surveys_.erase(survey); });
}

}  // namespace nsctl::core
