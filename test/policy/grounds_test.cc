// The grounds to finalize, as a table.
#include "policy/grounds.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace nsctl::policy {
namespace {

using testing::HasSubstr;

TEST(GroundsToFinalize, NeedsEveryPartOfOneOfTheThreeGrounds) {
  using enum Grounds;
  const policy::ControlPlaneFacts fenced{
      .fence_flaw = "", .stock_account = true, .sign_of_stock = "account"};
  const policy::ControlPlaneFacts fenced_for_nobody{.fence_flaw = "", .sign_of_stock = "a Lease"};
  const policy::ControlPlaneFacts unfenced{
      .fence_flaw = "no policy", .stock_account = true, .sign_of_stock = "account"};
  const policy::ControlPlaneFacts bare{.fence_flaw = "no policy", .sign_of_stock = ""};
  const policy::ControlPlaneFacts unread;
  const std::vector<std::string> groups = {"apps.openshift.io"};
  const std::vector<std::tuple<GroundsFacts, Grounds, const char*>> cases = {
      {{.declared = true}, kDeclared, ""},
      {{.control_plane = &fenced}, kFenced, ""},
      {{.stock_user_named = true, .control_plane = &fenced_for_nobody}, kFenced, ""},
      {{.control_plane = &fenced_for_nobody, .waited = true}, kNone, "--stock-user"},
      {{.control_plane = &fenced, .unfenced_groups = groups},
       kNone,
       "--fenced-groups=apps.openshift.io"},
      {{.control_plane = &fenced, .fence_opened = true}, kNone, "came late"},
      {{.control_plane = &fenced, .missed_user = "admin"}, kNone, "works as \"admin\""},
      {{.control_plane = &unfenced, .waited = true}, kNone, "no policy"},
      {{.waited = true}, kNone, "not been read"},
      {{.control_plane = &unread, .waited = true}, kNone, "not been read"},
      {{.control_plane = &bare}, kAwaitingStock, "waits once"},
      {{.control_plane = &bare, .waited = true}, kNoStock, ""},
      {{.control_plane = &bare, .seen_of_stock = "it wrote", .waited = true}, kNone, "it wrote"},
      {{.stock_user_named = true, .control_plane = &bare, .waited = true}, kNone, "stock_user"},
  };
  for (const auto& [facts, grounds, why] : cases) {
    SCOPED_TRACE(WhyLeftToStock(facts));
    EXPECT_EQ(GroundsFor(facts), grounds);
    EXPECT_EQ(MayFinalize(grounds), *why == '\0');
    EXPECT_EQ(MayDeleteByName(grounds), grounds == kFenced || grounds == kDeclared);
    if (MayFinalize(grounds)) continue;
    EXPECT_THAT(WhyLeftToStock(facts),
                testing::AllOf(HasSubstr(why), HasSubstr("nsctl fence --apply"),
                               HasSubstr("--guard-reused-names=false")));
  }
}

TEST(GroundsToFinalize, NeverAdvisesAFenceThatIsThere) {
  const policy::ControlPlaneFacts installed{
      .fence_installed = true, .fence_flaw = "", .sign_of_stock = "a Lease"};
  EXPECT_THAT(WhyLeftToStock({.control_plane = &installed}),
              testing::AllOf(HasSubstr("--stock-user"), HasSubstr("--guard-reused-names=false"),
                             testing::Not(HasSubstr("--apply"))));
}

TEST(GroundsToFinalize, TakesOnlyTheUsersWordForAnAggregatedGroup) {
  kube::Discovered discovered;
  for (const kube::ResourceType& type : std::vector<kube::ResourceType>{
           {.group = "apps", .resource = "deployments"},
           {.group = "a.io", .resource = "ones", .aggregated = true},
           {.group = "a.io", .resource = "twos", .aggregated = true},
           {.group = "stateless.io", .resource = "ones", .aggregated = true},
           {.group = "vouched.io", .resource = "ones", .aggregated = true}}) {
    discovered.types[type.Name()] = std::make_shared<kube::ResourceType>(type);
  }
  const std::vector<std::string> stateless = {"stateless.io"};
  const std::vector<std::string> vouched = {"vouched.io"};
  EXPECT_THAT(UnfencedGroups(discovered, stateless, vouched), testing::ElementsAre("a.io"));
}

}  // namespace
}  // namespace nsctl::policy
