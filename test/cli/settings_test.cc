// Flags, the config file and `nsctl config`. These need no cluster.
#include <fmt/format.h>

#include <boost/json/serialize.hpp>
#include <regex>

#include "absl/strings/str_replace.h"
#include "cli/nsctl_program.h"
#include "nsctl/settings.h"
#include "nsctl/text.h"
#include "support/files.h"

namespace nsctl::test {
namespace {

using testing::HasSubstr;

boost::json::value InEffect(const Words& flags) {
  const CommandResult result = RunCommand(NsctlCommand({"config", "-o", "json"}, flags));
  EXPECT_EQ(result.exit_code, 0) << result.err;
  return boost::json::parse(result.out);
}

class ConfigFile : public testing::Test {
 protected:
  std::string Flag(std::string_view content) const {
    return "--config=" + directory_.Write("nsctl.yaml", content).string();
  }

  TempDir directory_;
};

TEST(Flags, ReachTheirSettings) {
  const auto settings = InEffect({"--hold=1m30s", "--workers", "3", "--qps=2.5", "--census=false",
                                  "--leader-elect", "--order=a.example.com,b", "--order=c",
                                  "--stateless-groups=", "--burst=1", "--burst=7"});
  EXPECT_EQ(settings.at("hold"), "1m30s");
  EXPECT_EQ(settings.at("workers"), 3);
  EXPECT_EQ(settings.at_pointer("/client/qps"), 2.5);
  EXPECT_EQ(settings.at_pointer("/client/burst"), 7);
  EXPECT_EQ(settings.at_pointer("/sweep/census"), false);
  EXPECT_EQ(settings.at_pointer("/leader_election/enabled"), true);
  EXPECT_EQ(boost::json::serialize(settings.at("order")), R"(["a.example.com","b","c"])");
  EXPECT_TRUE(settings.at_pointer("/discovery/stateless_groups").as_array().empty());
}

TEST(Flags, ABadOneGetsOneLineThatNamesIt) {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{}, "a command is required"},
      {{"rnu"}, "unknown command \"rnu\"; the nearest is \"run\""},
      {{"--workers=2", "run"}, "must come after a command"},
      {{"--context=", "run"}, "--context: must not be empty"},
      {{"--kubeconfig", "/nonexistent/config", "explain"}, "/nonexistent/config"},
      // Only a slip gets a suggestion, and never a destructive one.
      {{"status"}, "unknown command \"status\"; --help lists them"},
      {{"delet"}, "unknown command \"delet\"; --help lists them"},
      {{"help", "explian"}, "the nearest is \"explain\""},
      {{"unstick", "shop", "--dry-run"}, "unknown flag --dry-run; --help lists them"},
      {{"unstick", "shop", "--yse"}, "unknown flag --yse; --help lists them"},
      {{"run", "--test-clusters"}, "--help lists them"},
      {{"completion", "fish"}, "fish"},
      {{"run", "--wrokers=2"}, "unknown flag --wrokers; the nearest is --workers"},
      {{"run", "--stock-workers=10"}, "unknown flag --stock-workers"},
      {{"run", "shop"}, "unexpected argument \"shop\""},
      {{"run", "--census", "false"}, "unexpected argument \"false\""},
      {{"run", "--workers"}, "--workers"},
      {{"run", "--workers=0"}, "--workers: workers must"},
      {{"run", "--workers=1.5"}, "--workers: \"1.5\" is not"},
      {{"run", "--workers=99999999999"}, "--workers: \"99999999999\" is not"},
      {{"run", "--workers=\x1b[2J\n"}, "\\x1b[2J\\n"},
      {{"run", "--qps=nan"}, "--qps: \"nan\" is not a number"},
      {{"run", "--hold=5"}, "--hold: "},
      {{"run", "--hold=-1s"}, "--hold: "},
      {{"run", "--backoff-base=1h"}, "--backoff-base: "},
      {{"run", "--census=perhaps"}, "--census: \"perhaps\" is not true or false"},
      {{"run", "--log-format=xml"}, "one of text, json"},
      {{"run", "--metrics-bind-address=8080"}, "--metrics-bind-address: "},
      {{"run", "--metrics-bind-address=127.0.0.1:70000"}, "--metrics-bind-address: "},
      {{"run", "--kubeconfig=/nonexistent/config"}, "/nonexistent/config"},
      {{"run", "--config=/nonexistent/nsctl.yaml"}, "/nonexistent/nsctl.yaml"},
      // An unset shell variable must not fall back to another cluster, or to no config.
      {{"run", "--kubeconfig="}, "--kubeconfig"},
      {{"run", "--context="}, "--context"},
      {{"run", "--config="}, "--config"},
      {{"check", "-o", "name"}, "--output"},
  };
  for (const auto& [arguments, cause] : cases) ExpectRefusal(Nsctl(arguments), cause);
}

// Each would be refused for its kubeconfig if the flags were let through.
void ExpectBadFlags(const Words& arguments, const std::string& cause) {
  ExpectRefusal(RunCommand(NsctlCommand({"--kubeconfig=/nonexistent/config"}, arguments)), cause);
}

TEST(Flags, AnUnsetVariableTurnsNoSwitchOn) {
  int switches = 0;
  for (const char* command :
       {"run", "delete", "explain", "unstick", "orphans", "check", "config", "fence", "bench"}) {
    const Words lines = absl::StrSplit(Nsctl({command, "--help"}).out, '\n');
    for (const std::string& line : lines) {
      // A switch is listed with no type after its name.
      std::smatch match;
      if (!std::regex_search(line, match, std::regex("^ {2,10}(-\\w, *)?(--[-a-z]+)(  |$)")))
        continue;
      if (match[2] == "--help") continue;
      ++switches;
      ExpectBadFlags({command, match.str(2) + "=", "true"}, match.str(2) + ": must not be empty");
    }
  }
  EXPECT_GE(switches, 30);
  ExpectBadFlags({"delete", "shop", "--yes", "--yes="}, "--yes: must not be empty");
  ExpectBadFlags({"delete", "shop", "--dry-run="}, "--dry-run: must not be empty");
}

TEST(Flags, AnUnsetVariableWidensNoChoice) {
  for (const char* selector : {"pr!=", "pr=", "pr==", "ci,pr != ", "pr notin ()", "pr in (a,)"}) {
    const std::string cause = ": label \"pr\" is compared with an empty value";
    for (const char* command : {"delete", "explain", "unstick"}) {
      ExpectBadFlags({command, "-l", selector}, "--selector" + cause);
    }
    ExpectBadFlags({"run", "--namespace-selector", selector}, "--namespace-selector" + cause);
  }
  for (const char* empty : {"", " "}) {
    ExpectBadFlags({"explain", empty}, "namespaces: must not be empty");
    ExpectBadFlags({"delete", "shop", "-l", empty}, "--selector: must not be empty");
    for (const std::string flag : {"--selector", "--namespace-selector", "--older-than"}) {
      ExpectBadFlags({"delete", flag + "=" + empty, "shop"}, flag + ": must not be empty");
    }
    ExpectBadFlags({"unstick", "--all", "--node=a", "--finalizer", empty}, "must not be empty");
    ExpectBadFlags({"unstick", "--all", "--audit-file", empty}, "must not be empty");
    ExpectBadFlags({"config", "--stock-user", empty}, "must not be empty");
  }
}

TEST(Flags, ASecondOneNeverDropsAGuardOrAChoice) {
  for (const Words& words : {Words{"delete", "--selector", "a", "b"},
                             {"delete", "--namespace-selector", "a", "b"},
                             {"delete", "--older-than", "6h", "1s"},
                             {"delete", "--dry-run", "client", "none"},
                             {"delete", "--drain", "true", "false"},
                             {"delete", "--config", "a", "b"},
                             {"unstick", "--finalizer", "a", "b"},
                             {"unstick", "--node", "a", "b"},
                             {"config", "--stock-user", "a", "b"},
                             {"bench", "--baseline", "a", "b"}}) {
    ExpectBadFlags({words[0], words[1] + "=" + words[2], words[1] + "=" + words[3]},
                   words[1] + ": is given twice");
  }
  ExpectBadFlags({"delete", "-l", "a", "--selector=b"}, "--selector: is given twice");
  ExpectBadFlags({"--config=a", "delete", "--config=b"}, "--config: is given twice");
  ExpectBadFlags({"delete", "-l", "a", "-l", "a", "-y", "--yes"}, "/nonexistent/config");
}

TEST(Flags, TheLastOfASharedOneCounts) {
  ExpectBadFlags({"explain", "--kubeconfig=/nonexistent/a", "--kubeconfig", "/nonexistent/b"},
                 "/nonexistent/b");
  const CommandResult result =
      Nsctl({"--log-level=error", "--request-timeout", "7s", "config", "--log-level=debug"});
  EXPECT_THAT(result.out, testing::AllOf(HasSubstr("level: debug"), HasSubstr("timeout: 7s")));
}

TEST(Flags, AnEmptyListOrTextTakesNoOtherWord) {
  ExpectRefusal(Nsctl({"config", "--order=", "shop"}), "unexpected argument \"shop\"");
  ExpectRefusal(Nsctl({"config", "--metrics-bind-address=", ":80"}), "unexpected argument");
  ExpectBadFlags({"delete", "--order=", "--order", "secrets"}, "--order: must not be empty");
  EXPECT_EQ(InEffect({"--order=", "--order=a"}), InEffect({"--order", "a"}));
  EXPECT_EQ(InEffect({"--stateless-groups", ""}), InEffect({"--stateless-groups="}));
}

TEST(Flags, ClearNothingEarlyUnlessAsked) {
  EXPECT_EQ(InEffect({}).at("clear_early"), false);
  for (const char* command : {"run", "delete"}) {
    const std::string help = Nsctl({"help", command}).out;
    EXPECT_THAT(help, testing::ContainsRegex("--guard-reused-names[^-]*\\(on;"));
    EXPECT_THAT(help, testing::Not(testing::ContainsRegex("--clear-early[^-]*\\(on;")));
  }
}

TEST(Help, OpensWithExamplesFitsEightyColumnsAndKeepsTuningAside) {
  EXPECT_EQ(Nsctl({"version"}).out, Nsctl({"--version"}).out);
  EXPECT_EQ(Nsctl({"help"}).out, Nsctl({"--help"}).out);
  for (const char* command : {"run", "delete", "explain", "unstick", "orphans", "check"}) {
    const std::string help = Nsctl({"help", command}).out;
    EXPECT_EQ(help, Nsctl({command, "--help"}).out);
    EXPECT_LT(help.find("Examples:"), help.find("Usage:")) << help;
    EXPECT_THAT(help, testing::AllOf(HasSubstr("--request-timeout"), HasSubstr("--log-level"),
                                     testing::Not(HasSubstr("--page-size"))));
    const Words lines = absl::StrSplit(help, '\n');
    EXPECT_THAT(lines, testing::Each(testing::SizeIs(testing::Le(80U))));
  }
}

TEST(Completion, OffersCommandsAndThenTheirFlags) {
  const auto offers = [](const std::string& words, int last) {
    const std::string script = fmt::format(
        "source <({} completion bash); COMP_WORDS=({}); COMP_CWORD={}; _nsctl; echo "
        "${{COMPREPLY[*]}}",
        NSCTL_PROGRAM, words, last);
    return RunCommand({"bash", "-c", script}).out;
  };
  EXPECT_EQ(offers("nsctl ex", 1), "explain\n");
  EXPECT_EQ(offers("nsctl --context a delete shop --dr", 5), "--dry-run --drain\n");
  EXPECT_EQ(offers("nsctl --kub", 1), "--kubeconfig\n");
  EXPECT_EQ(offers("nsctl help un", 2), "unstick\n");
  EXPECT_EQ(offers("nsctl completion ''", 2), "bash zsh\n");
  EXPECT_EQ(offers("nsctl explain --config ''", 3), "\n");
}

TEST(Completion, WorksAtAZshPromptWhetherSourcedOrInstalled) {
  const auto zsh = FindTool("zsh");
  if (!zsh) GTEST_SKIP() << "zsh is not installed";
  const TempDir directory;
  directory.Write("_nsctl", Nsctl({"completion", "zsh"}).out);
  directory.Write("staging.yaml", "");
  const std::string types = R"(zmodload zsh/zpty; cd $HOME; zpty shell $0 -f -i
    zpty -w shell 'nsctl() { print -r "got $* <"end; }; '$1
    zpty -w shell $'nsctl --cont\tprod unst\t--fin\tx --config=sta\t'
    zpty -r -m shell screen '*<end*'; print -r $screen)";
  for (const char* setup : {"source ./_nsctl", "fpath+=(~); autoload -U compinit; compinit -u"}) {
    const CommandResult typed = RunCommand({*zsh, "-fc", types, *zsh, setup},
                                           {.environment = {"HOME=" + directory.path().string()}});
    EXPECT_THAT(typed.out,
                HasSubstr("got --context prod unstick --finalizer x --config=staging.yaml <"));
  }
}

TEST(Flags, TheSharedOnesAreTakenByEveryCommand) {
  for (const Words& command :
       {Words{"fence"}, {"config"}, {"version"}, {"help"}, {"completion", "bash"}}) {
    const CommandResult result = RunCommand(NsctlCommand(
        {"--context", "prod", "--as-group=a", "--log-level=info", "--request-timeout=30s"},
        command));
    EXPECT_EQ(result.exit_code, 0) << result.err;
    EXPECT_EQ(result.out, Nsctl(command).out);
  }
  EXPECT_EQ(Nsctl({"fence", "--log-level=debug", "--request-timeout", "5s"}).exit_code, 0);
}

TEST_F(ConfigFile, IsOverriddenByFlags) {
  const auto settings = InEffect(
      {"--workers=9", "--order=b", Flag("version: 1\nworkers: 2\nhold: 1s\norder: [a]\n")});
  EXPECT_EQ(settings.at("workers"), 9);
  EXPECT_EQ(settings.at("hold"), "1s");
  EXPECT_EQ(boost::json::serialize(settings.at("order")), R"(["b"])");
}

TEST_F(ConfigFile, KeepsItsGuardsWhateverTheFlagsSay) {
  const std::string file = Flag("version: 1\nprotected_namespaces: [a]\nnamespace_selector: ci\n");
  const auto protects = [&](const std::string& names) {
    return boost::json::serialize(
        InEffect({file, "--protected-namespaces=" + names}).at("protected_namespaces"));
  };
  EXPECT_EQ(protects(""), R"(["a"])");
  EXPECT_EQ(protects("other"), R"(["a","other"])");
  EXPECT_EQ(protects("other,a"), R"(["a","other"])");
  EXPECT_EQ(InEffect({file, "--namespace-selector=!keep"}).at("namespace_selector"), "ci,!keep");
  EXPECT_EQ(InEffect({file, "--namespace-selector=ci"}).at("namespace_selector"), "ci");
}

TEST_F(ConfigFile, AddsToAHostsGuards) {
  const Settings host = {.controller = {.namespace_selector = "ci", .protected_namespaces = {"a"}},
                         .protected_namespaces = {"z"}};
  const auto more =
      ParseSettings("version: 1\nprotected_namespaces: [b]\nnamespace_selector: 'tier='", host)
          .value();
  EXPECT_EQ(more.controller.protected_namespaces, (Words{"z", "a", "b"}));
  EXPECT_EQ(more.protected_namespaces, more.controller.protected_namespaces);
  EXPECT_EQ(more.controller.namespace_selector, "ci,tier=");
  const auto none = ParseSettings(FormatSettings({}), host).value();
  EXPECT_EQ(FormatSettings(none), FormatSettings(host));
}

// Each is all that `nsctl config` printed.
TEST_F(ConfigFile, OfRelease020OpensWithoutItsRetiredKey) {
  const boost::json::value json = boost::json::parse(
      text::ReadableJson(ReadFile(SourcePath("test/cli/stored/config-0.2.0.json"))));
  ASSERT_EQ(json.at("stock_workers"), 40);
  for (const std::string name : {"config-0.2.0.yaml", "config-0.2.0.json"}) {
    const auto settings = InEffect({"--config=" + SourcePath("test/cli/stored/" + name)});
    EXPECT_FALSE(settings.as_object().contains("stock_workers"));
    EXPECT_EQ(settings.at("clear_early"), false);
    for (const auto& entry : json.as_object()) {
      if (entry.key() == "stock_workers") continue;
      EXPECT_EQ(settings.at(entry.key()), entry.value()) << entry.key();
    }
  }
}

TEST_F(ConfigFile, ReadsBackWhatConfigPrints) {
  const Words flags = {"--order=*.example.com,secrets",
                       "--namespace-selector=!keep,team in (a,b)",
                       "--leader-elect-identity=null: \"#\\",
                       "--qps=0.1",
                       "--linger=1500us",
                       "--log-level=debug",
                       "--metrics-bind-address=[::1]:80"};
  for (const char* format : {"text", "json", "yaml"}) {
    const CommandResult printed = RunCommand(NsctlCommand({"config", "-o", format}, flags));
    EXPECT_EQ(InEffect({Flag(printed.out)}), InEffect(flags)) << printed.out;
  }
}

TEST_F(ConfigFile, ReadsTheSameHoweverItWasSaved) {
  const std::string clean = "version: 1\nhold: 2s\nbackoff:\n  base: 2s\norder:\n- a\n";
  const auto expected = InEffect({"--hold=2s", "--backoff-base=2s", "--order=a"});
  for (const std::string& content : Words{
           clean,
           "\xef\xbb\xbf" + clean,
           absl::StrReplaceAll(clean, {{"\n", "\r\n"}}),
           "---\n# ours\n" + absl::StrReplaceAll(clean, {{"\n", " # why\n"}}) + "log:\n# level: x",
           "version: '1'\nhold: &wait 2s\nbackoff: {<<: {base: *wait}}\norder: a\n",
           R"({"version": 1, "hold": "2s",)" + std::string("\n\t") +
               R"("backoff": {"base": "2s"}, "order": ["a"]})",
       }) {
    EXPECT_EQ(InEffect({Flag(content)}), expected) << content;
  }
}

TEST_F(ConfigFile, AMistakeGetsItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "needs \"version: 1\""},
      {"hold: 1s", "needs \"version: 1\""},
      {"- version", "needs \"version: 1\""},
      {"version: 2", ":1: version \"2\" is not supported"},
      {"version: 1\n\nwokers: 2", ":3: unknown key \"wokers\"; the nearest is \"workers\""},
      {"version: 1\nclient:\n  qsp: 2",
       ":3: unknown key \"client.qsp\"; the nearest is \"client.qps\""},
      {"version: 1\nqps: 2", "the nearest is \"client.qps\""},
      {"version: 1\nleaderElection: {}", "the nearest is \"leader_election\""},
      {"version: 1\nprotect: [a]", "unknown key \"protect\"; `nsctl config` lists the keys"},
      {"version: 1\ntest-cluster: true", "`nsctl config` lists the keys"},
      {"version: 1\nclient: 2", ":2: client must hold keys"},
      {"version: 1\nworkers: [2]", ":2: workers: must be a single value"},
      {"version: 1\nnamespace_selector:", ":2: namespace_selector: has no value"},
      // YAML takes the selector for a tag. Read as empty, it would match every namespace.
      {"version: 1\nnamespace_selector: !keep", ":2: namespace_selector: "},
      {"version: 1\nnamespace_selector: pr!=", ":2: namespace_selector cannot be used: label"},
      {"version: 1\nnamespace_selector: pr notin (a,)", "is compared with an empty value"},
      {"version: 1\norder: [[a]]", ":2: order: must be a list of names"},
      {"version: 1\nclient:\n  qps: 0", ":3: client.qps must be"},
      {"version: 1\nhold: 1s\nhold: 2s", ":3: key \"hold\" is given twice"},
      {"version: 1\nclient.qps: 1\nclient: {qps: 2}", ":3: client.qps is given twice"},
      {"version: 1\norder: " + std::string(100'000, '['), "nested deeper than the limit"},
      {"version: 1\n#" + std::string(5 << 20, 'x'), "limit"},
  };
  for (const auto& [content, cause] : cases) ExpectRefusal(Nsctl({"config", Flag(content)}), cause);
}

}  // namespace
}  // namespace nsctl::test
