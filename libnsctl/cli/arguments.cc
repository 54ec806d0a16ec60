// The only file that includes CLI11, which is slow to compile.
#include "arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <iostream>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "commands.h"
#include "completion.h"
#include "help.h"
#include "kubectl_flags.h"
#include "output.h"
#include "settings/nearest.h"
#include "terminal.h"

namespace nsctl::cli {
namespace {

using Words = std::vector<std::string>;

// CLI11's own way to hide a flag also drops its name from errors.
constexpr const char* kUnlistedGroup = "Tuning";

// Shared flags that a command has no use for.
constexpr const char* kIgnoredGroup = "Ignored";

// Opens with examples, and fits 80 columns.
class HelpFormatter final : public CLI::Formatter {
 public:
  HelpFormatter() { column_width(kFlagColumns); }

  std::string make_description(const CLI::App* app) const override {
    const std::string_view examples =
        ExamplesOf(app->get_parent() == nullptr ? "" : app->get_name());
    return CLI::Formatter::make_description(app) +
           (examples.empty() ? "" : fmt::format("\nExamples:\n{}\n", examples));
  }

  std::string make_group(std::string group, bool is_positional,
                         std::vector<const CLI::Option*> options) const override {
    if (group == kUnlistedGroup || group == kIgnoredGroup) return {};
    return CLI::Formatter::make_group(std::move(group), is_positional, std::move(options));
  }

  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    return absl::StrReplaceAll(CLI::Formatter::make_help(app, std::move(name), mode),
                               {{"\n\n\n\n", "\n\n"}, {"\n\n\n", "\n\n"}});
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_name().empty() ? "" : " " + option->get_type_name();
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    const std::string value = absl::StrReplaceAll(option->get_default_str(), {{",", ", "}});
    const std::string text =
        option->get_description() + (value.empty() ? "" : " (default: " + value + ")");
    return fmt::format("{}", fmt::join(WrapText(text, kHelpColumns - kFlagColumns), "\n"));
  }

  std::string make_subcommand(const CLI::App* app) const override {
    return fmt::format("  {:<12}{}\n", app->get_name(), app->get_description());
  }

 private:
  static constexpr std::size_t kHelpColumns = 80;
  static constexpr std::size_t kFlagColumns = 30;
};

// Neither an unset shell variable nor a repeated flag may quietly change what a command does.
struct FlagRules {
  bool may_be_empty = false;
  bool may_repeat = false;
};

// Declares flags to CLI11, which splits the words. Assign reads them, as it does the config file's.
class FlagBinder {
 public:
  FlagBinder(int argc, const char* const* argv, Arguments& arguments)
      : words_(argv, argv + argc), arguments_(arguments) {}

  void AddCommand(CLI::App& app, const CommandSpec& spec) {
    for (const Option& option : spec.options) AddOwn(app, option);
    if (spec.has_json_output) {
      Words formats = {"text", "json", "yaml"};
      if (spec.has_name_output) formats.emplace_back("name");
      AddText(app, "-o,--output", "FORMAT", fmt::format("One of {}", fmt::join(formats, ", ")),
              arguments_.output)
          ->check(CLI::IsMember(formats).description(""));
    }
    AddShared(app, spec, kIgnoredGroup);
  }

  // Every command takes these, before its name or after, so that one alias, or one list of flags
  // in a script, serves for all. Those that `spec` does not ask for go into `other_group`.
  void AddShared(CLI::App& app, const CommandSpec& spec, const char* other_group) {
    AddClusterFlags(app, spec.uses_cluster ? "Cluster" : other_group);
    CLI::Option* config =
        Add(app, "--config",
            spec.compares_configs
                ? "YAML file of settings; flags override it; repeat it to compare several"
                : "YAML file of settings; flags override it",
            {.may_repeat = true}, [this](const Words& words) { return TakeConfigFiles(words); });
    config->type_name("FILE")->group(spec.settings == kNoAudience ? other_group : "Options");
    Settings defaults;
    for (const Setting& setting : SettingsTable(defaults)) {
      if ((setting.audiences & spec.settings) != 0) {
        const bool is_hidden = spec.settings != kForAll && IsTuningFlag(setting.flag);
        if (is_hidden) app.footer("`nsctl config --help` lists the flags for tuning.");
        const bool is_ignored = std::ranges::any_of(spec.ignored_settings, [&](const auto& prefix) {
          return setting.key.starts_with(prefix);
        });
        AddSetting(app, setting)
            ->group(is_ignored  ? kIgnoredGroup
                    : is_hidden ? kUnlistedGroup
                                : "Settings");
      } else if (setting.audiences == kForAll) {
        AddSetting(app, setting)->group(other_group);
      }
    }
  }

 private:
  using Receiver = std::function<absl::Status(const Words&)>;

  static bool IsList(const SettingTarget& target) { return std::holds_alternative<Words*>(target); }

  static std::string ValueOf(const Words& words, bool is_list) {
    return is_list ? fmt::format("{}", fmt::join(words, ",")) : words.back();
  }

  static absl::Status Check(const Words& words, FlagRules rules) {
    for (const std::string& word : words) {
      if (!rules.may_be_empty && absl::StripAsciiWhitespace(word).empty()) {
        return absl::InvalidArgumentError("must not be empty; is a variable unset?");
      }
      if (!rules.may_repeat && word != words.front()) {
        return absl::InvalidArgumentError("is given twice, with different values");
      }
    }
    return absl::OkStatus();
  }

  CLI::Option* Add(CLI::App& app, const std::string& names, const std::string& help,
                   FlagRules rules, Receiver receive) {
    const std::string flag = names.substr(names.find(',') + 1);
    // CLI11 reads "--flag=" as "--flag": it would turn a switch on, or take the next word for the
    // value. So a flag that is written that way is declared to take no word, and to mean nothing.
    const bool is_left_empty = flag.starts_with('-') && words_.contains(flag + "=");
    if (words_.contains(flag)) rules.may_be_empty &= !is_left_empty;
    const auto callback = [flag, rules, receive = std::move(receive)](const Words& words) {
      absl::Status status = Check(words, rules);
      if (status.ok()) status = receive(words);
      if (!status.ok()) throw CLI::ValidationError(flag, std::string(status.message()));
      return true;
    };
    CLI::Option* option = app.add_option(names, CLI::callback_t(callback), help)->take_all();
    return is_left_empty ? option->expected(0, 0) : option;
  }

  static CLI::Option* Describe(CLI::Option* option, const SettingTarget& target, bool is_switch) {
    if (option->get_expected_max() == 0) return option;
    const std::string current = FormatSetting(target);
    if (is_switch) {
      if (current == "true") {
        option->description(option->get_description() + " (on; =false turns it off)");
      }
      return option->expected(0)->type_name("");
    }
    if (option->get_positional() && IsList(target)) {
      return option->type_name("")->expected(1, -1)->allow_extra_args();
    }
    return option->type_name(TypeName(target))->default_str(current);
  }

  void AddOwn(CLI::App& app, const Option& option) {
    const auto target = std::visit([](auto* value) { return SettingTarget(value); }, option.target);
    if (option.takes_files) {
      const auto take = [files = std::get<Words*>(target)](const Words& words) {
        *files = words;
        return absl::OkStatus();
      };
      Add(app, option.names, option.help, {.may_repeat = true}, take)->type_name("FILE");
      return;
    }
    const bool is_selector = option.names.ends_with("--selector");
    const auto receive = [target, is_selector](const Words& words) {
      const std::string value = ValueOf(words, IsList(target));
      absl::Status status = is_selector ? ValidateSelectorFlag(value) : absl::OkStatus();
      return status.ok() ? Assign(target, value) : status;
    };
    const FlagRules rules{.may_repeat = IsList(target) || option.names == "--timeout"};
    Describe(Add(app, option.names, option.help, rules, receive), target,
             option.value_is_optional || std::holds_alternative<bool*>(target));
  }

  CLI::Option* AddSetting(CLI::App& app, const Setting& setting) {
    const bool is_guard = setting.key == "namespace_selector" || setting.key == "fence.stock_user";
    const bool is_list = IsList(setting.target);
    const bool is_text = std::holds_alternative<std::string*>(setting.target);
    const FlagRules rules{.may_be_empty = is_list || (is_text && !is_guard),
                          .may_repeat = !is_guard};
    const auto receive = [this, key = setting.key, is_list](const Words& words) {
      arguments_.settings[key] = ValueOf(words, is_list);
      return absl::OkStatus();
    };
    return Describe(Add(app, std::string(setting.flag), std::string(setting.help), rules, receive),
                    setting.target, std::holds_alternative<bool*>(setting.target));
  }

  // The last one counts, as with kubectl.
  template <typename Text>
  CLI::Option* AddText(CLI::App& app, const char* names, const char* type, const std::string& help,
                       Text& target) {
    const auto receive = [&target](const Words& words) {
      target = words.back();
      return absl::OkStatus();
    };
    return Add(app, names, help, {.may_repeat = true}, receive)->type_name(type);
  }

  void AddClusterFlags(CLI::App& app, const char* group) {
    const auto add_groups = [&groups = arguments_.as.groups](const Words& words) {
      groups.insert(groups.end(), words.begin(), words.end());
      return absl::OkStatus();
    };
    for (CLI::Option* option : {
             AddText(app, "--kubeconfig", "FILE",
                     "Default: $KUBECONFIG, ~/.kube/config, the pod's account",
                     arguments_.kubeconfig.path),
             AddText(app, "--context", "NAME", "Kubeconfig context to use",
                     arguments_.kubeconfig.context),
             AddText(app, "--token", "TEXT", "Bearer token to use in place of the kubeconfig's",
                     arguments_.token),
             AddText(app, "--as", "TEXT", "User to impersonate", arguments_.as.user),
             AddText(app, "--as-uid", "TEXT", "UID to impersonate", arguments_.as.uid),
             Add(app, "--as-group", "Group to impersonate; may be repeated", {.may_repeat = true},
                 add_groups)
                 ->type_name("TEXT"),
         }) {
      option->group(group);
    }
  }

  absl::Status TakeConfigFiles(const Words& paths) {
    std::vector<std::filesystem::path>& files = arguments_.config_files;
    for (const std::filesystem::path path : paths) {
      if (std::ranges::count(files, path) == 0) files.push_back(path);
    }
    return absl::OkStatus();
  }

  const std::set<std::string> words_;
  Arguments& arguments_;
};

std::vector<std::string> LongFlagsOf(const CLI::App& app) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group() == kIgnoredGroup) continue;
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  return flags;
}

std::string DescribeUnknownCommand(const CLI::App& root, const std::string& word) {
  std::vector<Spelling> known;
  for (const CLI::App* app : root.get_subcommands({})) known.push_back({app->get_name()});
  const std::optional<std::string> nearest = NearestSpelling(word, known);
  return fmt::format("unknown command \"{}\"; {}", word,
                     nearest ? "the nearest is \"" + *nearest + "\"" : "--help lists them");
}

std::string DescribeUnknownWord(const CLI::App& root) {
  const std::vector<std::string> unknown = root.remaining(/*recurse=*/true);
  const std::string word = unknown.empty() ? "" : unknown.front();
  if (!root.remaining().empty() || root.get_subcommands().empty()) {
    if (word.starts_with('-')) return fmt::format("{} must come after a command", word);
    return DescribeUnknownCommand(root, word);
  }
  if (!word.starts_with('-')) return fmt::format("unexpected argument \"{}\"", word);
  std::vector<Spelling> known;
  for (const std::string& flag : LongFlagsOf(*root.get_subcommands().front())) {
    known.push_back({flag});
  }
  const std::string flag = word.substr(0, word.find('='));
  // A short flag may have its value attached, as in -v6.
  const auto advice = InPlaceOfKubectlFlag(flag.starts_with("--") ? flag : flag.substr(0, 2));
  if (advice && root.got_subcommand("delete")) {
    return fmt::format("{} is kubectl's, and nsctl does not take it; {}", flag, *advice);
  }
  const std::optional<std::string> nearest = NearestSpelling(flag, known);
  return fmt::format("unknown flag {}; {}", flag,
                     nearest ? "the nearest is " + *nearest : "--help lists them");
}

ExitCode PrintHelpOn(const CLI::App& root, const std::string& topic) {
  const auto apps =
      root.get_subcommands([&topic](const CLI::App* app) { return app->get_name() == topic; });
  if (apps.empty() && !topic.empty()) {
    return Fail(DescribeUnknownCommand(root, topic), ExitCode::kUsage);
  }
  std::cout << (apps.empty() ? root.get_formatter()->make_help(&root, root.get_name(),
                                                               CLI::AppFormatMode::Normal)
                             : apps.front()->help(root.get_name()));
  return ExitCode::kSuccess;
}

ExitCode PrintCompletion(const CLI::App& root, const std::string& shell) {
  Offers first{.flags = LongFlagsOf(root)};
  std::map<std::string, Offers> offers;
  for (const CLI::App* app : root.get_subcommands({})) {
    first.operands.push_back(app->get_name());
    offers[app->get_name()].flags = LongFlagsOf(*app);
  }
  offers["help"].operands = first.operands;
  offers["completion"].operands = {"bash", "zsh"};
  offers[""] = std::move(first);
  for (const std::string& line : CompletionScript(shell, offers)) PrintLine(line);
  return ExitCode::kSuccess;
}

}  // namespace

std::variant<Arguments, ExitCode> ParseArguments(int argc, const char* const* argv) {
  const bool is_plugin = argc > 0 && std::string_view(argv[0]).ends_with("kubectl-nsctl");
  CLI::App root("Deletes Kubernetes namespaces, fast and safely.",
                is_plugin ? "kubectl nsctl" : "nsctl");
  root.set_version_flag("--version", "nsctl " NSCTL_VERSION);
  root.require_subcommand(0, 1);
  root.formatter(std::make_shared<HelpFormatter>());

  Arguments arguments;
  FlagBinder binder(argc, argv, arguments);
  const CommandSpec plain{.uses_cluster = false};
  binder.AddShared(root, plain, kUnlistedGroup);
  std::vector<std::pair<CLI::App*, std::unique_ptr<Command>>> commands;
  bool compares_configs = false;
  for (const auto make : kCommands) {
    std::unique_ptr<Command> command = make();
    const CommandSpec spec = command->Describe();
    CLI::App* app = root.add_subcommand(spec.name, spec.summary);
    binder.AddCommand(*app, spec);
    app->callback([&, uses = spec.uses_cluster, compares = spec.compares_configs] {
      arguments.uses_cluster = uses;
      compares_configs = compares;
    });
    commands.emplace_back(app, std::move(command));
  }

  std::string topic;
  CLI::App* completion = root.add_subcommand("completion", "Print a shell's completion script");
  completion->add_option("shell", topic)->required()->check(CLI::IsMember({"bash", "zsh"}));
  CLI::App* help = root.add_subcommand("help", "Print the help of nsctl or of a command");
  help->add_option("command", topic);
  CLI::App* version = root.add_subcommand("version", "Print the version");
  for (CLI::App* app : {completion, help, version}) binder.AddShared(*app, plain, kIgnoredGroup);

  try {
    root.parse(argc, argv);
  } catch (const CLI::Success& request) {
    root.exit(request);
    return ExitCode::kSuccess;
  } catch (const CLI::ExtrasError&) {
    return Fail(DescribeUnknownWord(root), ExitCode::kUsage);
  } catch (const CLI::ParseError& error) {
    return Fail(error.what(), ExitCode::kUsage);
  }
  // A second file would drop the first one's guards.
  if (arguments.config_files.size() > 1 && !compares_configs)
    return Fail("--config: is given twice, with different values", ExitCode::kUsage);
  if (completion->parsed()) return PrintCompletion(root, topic);
  if (help->parsed()) return PrintHelpOn(root, topic);
  if (version->parsed()) {
    PrintLine(root.version());
    return ExitCode::kSuccess;
  }
  for (auto& [app, command] : commands) {
    if (app->parsed()) arguments.command = std::move(command);
  }
  if (!arguments.command) return Fail("a command is required; --help lists them", ExitCode::kUsage);
  return arguments;
}

}  // namespace nsctl::cli
