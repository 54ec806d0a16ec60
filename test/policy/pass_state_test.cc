// Each case is a dialogue: what the state is told, and the steps that it then gives.
#include "policy/pass_state.h"

#include <gmock/gmock.h>

#include "absl/strings/str_join.h"

namespace nsctl::policy {
namespace {

using Answer = absl::StatusOr<ObjectCounts>;

const Answer kEmpty = ObjectCounts();
const Answer kSome = ObjectCounts{.objects = 2};
const Answer kHeld = ObjectCounts{.objects = 1, .terminating = 1, .held = 1};
const Answer kOperand = ObjectCounts{.objects = 1, .finalizers = {{"example.com/operator", 1}}};
const Answer kFlaky = absl::UnavailableError("503");
const Answer kForbidden = absl::PermissionDeniedError("403");
const Answer kNoSuchType = absl::NotFoundError("404");

struct Line {
  // "read pods" or "deleted pods".
  std::string event;
  Answer answer;
  std::string steps;
};

struct Dialogue {
  std::string name;
  std::vector<Line> lines;
  std::vector<std::string> order;
  std::optional<RecheckScope> recheck;
  bool clearing = false;
};

SnapshotRef ThreeTypes(const std::vector<std::string>& order) {
  kube::Discovered found;
  for (const char* name : {"pods", "secrets", "services"}) {
    found.types[name] =
        std::make_shared<kube::ResourceType>(kube::ResourceType{.version = "v1", .resource = name});
  }
  return std::make_shared<Snapshot>(Snapshot::Of(found, /*census=*/true, order, {}));
}

std::string TakeSteps(PassState& state, const Snapshot& snapshot) {
  std::vector<std::string> steps;
  while (const std::optional<Step> step = state.Next()) {
    if (step->kind != Step::Kind::kConclude) {
      steps.push_back((step->kind == Step::Kind::kDelete ? "delete " : "prove ") +
                      snapshot.types[step->type].name);
      continue;
    }
    const auto [conclusion, findings] = state.Conclude("shop");
    steps.emplace_back(conclusion == Conclusion::kEmpty     ? "empty"
                       : conclusion == Conclusion::kBlocked ? "blocked"
                                                            : "full pass");
    for (const Leftover& left : findings.leftovers) {
      steps.back() += " " + left.type->Name() + (left.error.ok() ? "" : "!");
    }
  }
  return absl::StrJoin(steps, ", ");
}

const std::vector<Dialogue> kDialogues = {
    {"EmptyOnlyOnceEveryTypeHasAnswered",
     {{"read pods", kEmpty, ""}, {"read secrets", kEmpty, ""}, {"read services", kEmpty, "empty"}}},
    {"ADeleteIsNoProof",
     {{"read pods", kEmpty, ""},
      {"read services", kEmpty, ""},
      {"read secrets", kSome, "delete secrets"},
      {"deleted secrets", kEmpty, "prove secrets"},
      {"read secrets", kEmpty, "empty"}}},
    {"NothingGoesBeforePodsAreProvenGone",
     {{"read secrets", kSome, ""},
      {"read services", kSome, ""},
      {"read pods", kSome, "delete pods"},
      {"deleted pods", kEmpty, "prove pods"},
      {"read pods", kEmpty, "delete secrets, delete services"}}},
    {"APodThatStaysKeepsEverythingElse",
     {{"read secrets", kSome, ""},
      {"read services", kEmpty, ""},
      {"read pods", kHeld, "blocked pods"}}},
    {"UnreadablePodsKeepEverythingElse",
     {{"read secrets", kSome, ""},
      {"read services", kEmpty, ""},
      {"read pods", kForbidden, "blocked pods!"}}},
    {"A404ProvesNothing",
     {{"read pods", kEmpty, ""},
      {"read secrets", kEmpty, ""},
      {"read services", kNoSuchType, "blocked services!"}}},
    {"AFailedReadIsRepeatedAlone",
     {{"read pods", kEmpty, ""},
      {"read secrets", kFlaky, "prove secrets"},
      {"read services", kEmpty, ""},
      {"read secrets", kEmpty, "empty"}}},
    {"ReadsAreNotRepeatedForEver",
     {{"read pods", kEmpty, ""},
      {"read services", kEmpty, ""},
      {"read secrets", kFlaky, "prove secrets"},
      {"read secrets", kFlaky, "prove secrets"},
      {"read secrets", kFlaky, "prove secrets"},
      {"read secrets", kFlaky, "prove secrets"},
      {"read secrets", kFlaky, "blocked secrets!"}}},
    {"WhatSurvivesThreeDeletesBlocks",
     {{"read pods", kEmpty, ""},
      {"read services", kEmpty, ""},
      {"read secrets", kSome, "delete secrets"},
      {"deleted secrets", kFlaky, "prove secrets"},
      {"read secrets", kSome, "delete secrets"},
      {"deleted secrets", kEmpty, "prove secrets"},
      {"read secrets", kSome, "delete secrets"},
      {"deleted secrets", kEmpty, "prove secrets"},
      {"read secrets", kSome, "blocked secrets!"}}},
    {"ARefusedDeleteIsNotRepeated",
     {{"read pods", kEmpty, ""},
      {"read services", kEmpty, ""},
      {"read secrets", kSome, "delete secrets"},
      {"deleted secrets", kForbidden, "prove secrets"},
      {"read secrets", kSome, "blocked secrets!"}}},
    {"AnOrderedTypeGoesBeforeTheRest",
     {{"read pods", kEmpty, ""},
      {"read secrets", kSome, ""},
      {"read services", kSome, "delete services"},
      {"deleted services", kEmpty, "prove services"},
      {"read services", kEmpty, "delete secrets"}},
     {"services"}},
    {"ARecheckIsNeverProof",
     {{"read pods", kEmpty, ""}, {"read secrets", kEmpty, "full pass"}},
     {},
     RecheckScope{{"pods", "secrets"}}},
    {"ARecheckThatFailsWaitsForTheNext",
     {{"read pods", kEmpty, ""}, {"read secrets", kFlaky, "blocked secrets!"}},
     {},
     RecheckScope{{"pods", "secrets"}, /*content_pending=*/true}},
    {.name = "ClearingReadsAllFirstWaitsForPodsAndProvesNothing",
     .lines = {{"read pods", kSome, ""},
               {"read secrets", kSome, ""},
               {"read services", kEmpty, "delete pods"},
               {"deleted pods", kEmpty, "prove pods"},
               {"read pods", kHeld, "prove pods"},
               {"read pods", kEmpty, "delete secrets"},
               {"deleted secrets", kEmpty, "full pass"}},
     .clearing = true},
    {.name = "ClearingStopsAtAThirdPartysFinalizer",
     .lines = {{"read pods", kSome, ""},
               {"read services", kOperand, "full pass"},
               {"read secrets", kSome, ""}},
     .clearing = true},
    {.name = "ClearingStopsAtALoadBalancer",
     .lines = {{"read pods", kSome, ""},
               {"read services",
                ObjectCounts{.objects = 1,
                             .finalizers = {{"service.kubernetes.io/load-balancer-cleanup", 1}}},
                "full pass"}},
     .clearing = true},
    {.name = "ClearingStopsAtWhatItCannotRead",
     .lines = {{"read pods", kSome, ""},
               {"read secrets", kEmpty, ""},
               {"read services", kFlaky, "full pass"}},
     .clearing = true},
};

class Ledgers : public testing::TestWithParam<Dialogue> {};
INSTANTIATE_TEST_SUITE_P(, Ledgers, testing::ValuesIn(kDialogues),
                         [](const auto& test) { return test.param.name; });

TEST_P(Ledgers, Say) {
  const Dialogue& dialogue = GetParam();
  const SnapshotRef snapshot = ThreeTypes(dialogue.order);
  PassState state = dialogue.clearing
                        ? PassState(snapshot, Clearing())
                        : PassState(snapshot, dialogue.recheck ? &*dialogue.recheck : nullptr);
  EXPECT_EQ(TakeSteps(state, *snapshot), "");
  for (const Line& line : dialogue.lines) {
    const std::string name = line.event.substr(line.event.find(' ') + 1);
    const auto type = static_cast<TypeId>(
        std::ranges::find(snapshot->types, name, &SweptType::name) - snapshot->types.begin());
    if (line.event.starts_with("read")) {
      state.OnRead(type, line.answer, TimePoint());
    } else {
      state.OnDeleted(type, line.answer.status());
    }
    ASSERT_EQ(TakeSteps(state, *snapshot), line.steps) << "after " << line.event;
  }
}

}  // namespace
}  // namespace nsctl::policy
