#include "kube/label_selector.h"

#include <gmock/gmock.h>

#include <set>

#include "base/status.h"
#include "kube/resource.h"
#include "support/cluster_test.h"

namespace nsctl::test {
namespace {

using kube::LabelSelector;

TEST(LabelSelector, MatchesEverythingWhenEmpty) {
  EXPECT_TRUE(LabelSelector().Matches({}));
  EXPECT_TRUE(LabelSelector::Parse(" ")->Matches({{"env", "ci"}}));
}

TEST(LabelSelector, ErrorsNameTheCause) {
  for (const auto& [selector, cause] : std::map<std::string, std::string>{
           {"env in (preview", R"x(expected "," or ")", but found the end)x"},
           {"env in preview", R"(expected "(", but found "preview")"},
           {"env is ci", R"(notin, > or <, but found "is")"},
           {"env=ci,", "expected a label key, but found the end"},
           {"!env=ci", R"(expected "," or the end, but found "=")"},
           {"size>big", R"(expected a 64-bit integer, but found "big")"},
           {"a/b/c", R"("a/b/c" is not a label key)"},
           {"env=\x1b[2J", R"("\x1b[2J" is not a label value)"}}) {
    const absl::Status status = LabelSelector::Parse(selector).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << selector;
    EXPECT_THAT(text::MessageOf(status), testing::HasSubstr(cause));
  }
}

std::vector<std::string> SelectorsToCompare() {
  const std::string longest(63, 'x');
  std::vector<std::string> selectors = {"",
                                        " ",
                                        "env",
                                        "!env",
                                        "! env",
                                        "!!env",
                                        "env=ci",
                                        "env==ci",
                                        "env===ci",
                                        "env!=ci",
                                        "env= =ci",
                                        "env! =ci",
                                        "env=",
                                        "env!=",
                                        "env=,size",
                                        "env = ci ,\tsize\r\n",
                                        "env=ci size",
                                        "env=ci,env=dev",
                                        "env=CI",
                                        "Env",
                                        "env,",
                                        ",env",
                                        "env,,size",
                                        "!",
                                        "=",
                                        "!env=ci",
                                        "env in (ci)",
                                        "env in(ci,dev)",
                                        "envin(ci)",
                                        "env in ()",
                                        "env in (,)",
                                        "env in (ci,)",
                                        "env in (,ci)",
                                        "env in (ci,,dev)",
                                        "env in (ci dev)",
                                        "env in (ci",
                                        "env in ci",
                                        "env in",
                                        "env in ((ci))",
                                        "env in (ci))",
                                        "env IN (ci)",
                                        "env notin (ci)",
                                        "env notin ()",
                                        "env not in (ci)",
                                        "env notin (ci),size,!in",
                                        "in",
                                        "!in",
                                        "in in (in,notin)",
                                        "in=notin",
                                        "notin notin (in)",
                                        "size>5",
                                        "size<10",
                                        "size>007",
                                        "size>7",
                                        "size<7",
                                        "size>-1",
                                        "size>+1",
                                        "size>",
                                        "size>=5",
                                        "size>1.5",
                                        "size>0x1",
                                        "size>1_0",
                                        "size>9223372036854775807",
                                        "size<9223372036854775807",
                                        "size<9223372036854775808",
                                        "env>1",
                                        "example.com/team=a_b.c",
                                        "Example.com/team",
                                        "example..com/team",
                                        "ex_ample.com/team",
                                        "-example.com/team",
                                        "/team",
                                        "example.com/",
                                        "a/b/c",
                                        "-env",
                                        "env.",
                                        "env=-ci",
                                        "env=ci_",
                                        "env=a/b",
                                        "env=\"ci\"",
                                        "env=c*",
                                        "env=\xc3\xa9",
                                        "env\v",
                                        "(env)",
                                        "env;size"};
  for (const std::string& word : {longest, longest + "x"}) {
    selectors.insert(selectors.end(), {word, "env!=" + word, word + ".com/team"});
  }
  for (const std::size_t size : {253, 254}) selectors.push_back(std::string(size, 'x') + "/team");
  return selectors;
}

using RealSelectors = ClusterTest;

TEST_F(RealSelectors, AcceptAndMatchWhatTheApiserverDoes) {
  const std::map<std::string, kube::Labels> samples = {
      {"none", {}},
      {"ci", {{"env", "ci"}, {"size", "7"}}},
      {"dev", {{"env", "dev"}, {"size", "010"}, {"example.com/team", "a_b.c"}}},
      {"blank", {{"env", ""}, {"size", ""}}},
      {"keywords", {{"in", "notin"}, {"notin", "in"}, {"size", "9223372036854775808"}}}};
  const std::string ns = NewNamespace();
  for (const auto& [name, labels] : samples) {
    Object sample = ConfigMap(ns, name);
    for (const auto& [key, value] : labels) sample = sample.WithLabel(key, value);
    admin().Create(sample);
  }
  for (const std::string& selector : SelectorsToCompare()) {
    SCOPED_TRACE(selector);
    std::string target = ConfigMap(ns, "").collection;
    kube::AddQuery(target, "labelSelector", selector);
    const Reply reply = admin().Send(Method::kGet, target);
    const auto parsed = LabelSelector::Parse(selector);
    EXPECT_EQ(parsed.ok(), reply.ok()) << parsed.status() << reply.body;
    if (!parsed.ok() || !reply.ok()) continue;
    std::set<std::string> theirs;
    const boost::json::value list = reply.Json();
    for (const auto& item : list.at("items").as_array()) {
      theirs.insert(StringAt(item, "/metadata/name"));
    }
    for (const auto& [name, labels] : samples) {
      EXPECT_EQ(parsed->Matches(labels), theirs.contains(name)) << name;
    }
  }
}

}  // namespace
}  // namespace nsctl::test
