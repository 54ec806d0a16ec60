// The only file that includes CLI11, which is slow to compile.
#include "arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <functional>
#include <iostream>

#include "absl/strings/str_replace.h"
#include "commands.h"
#include "completion.h"
#include "help.h"
#include "output.h"
#include "settings/nearest.h"
#include "terminal.h"

namespace nsctl::cli {
namespace {

using Receiver = std::function<void(const std::vector<std::string>&)>;

// CLI11's own way to hide a flag also drops its name from errors.
constexpr const char* kUnlistedGroup = "Tuning";

constexpr const char* kIgnoredGroup = "Ignored";

// Every command takes these, before its name or after.
constexpr std::array kSharedFlags = {"--kubeconfig", "--context",         "--token",
                                     "--as",         "--as-uid",          "--as-group",
                                     "--config",     "--request-timeout", "--log-level"};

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

// An unset shell variable must not quietly select the default cluster or settings.
std::string RefuseEmpty(const std::string& value) {
  return value.empty() ? "must not be empty" : "";
}

// CLI11 only splits the words; Assign reads them, as it does the config file's.
CLI::Option* AddOption(CLI::App& app, const std::string& names, const std::string& help,
                       const SettingTarget& target, Receiver receive) {
  CLI::Option* option = app.add_option(
      names,
      [receive = std::move(receive)](const CLI::results_t& words) {
        receive(words);
        return true;
      },
      help);
  const std::string current = FormatSetting(target);
  if (std::holds_alternative<bool*>(target)) {
    option->expected(0)->type_name("")->take_last();
    if (current == "true") option->description(help + " (on; =false turns it off)");
    return option;
  }
  option->type_name(TypeName(target))->default_str(current);
  if (!std::holds_alternative<std::vector<std::string>*>(target)) {
    return option->get_positional() ? option : option->take_last();
  }
  if (option->get_positional()) return option->type_name("")->expected(1, -1)->allow_extra_args();
  return option->take_all();
}

void AddOwnOption(CLI::App& app, const Option& option) {
  const auto target = std::visit([](auto* value) { return SettingTarget(value); }, option.target);
  const auto receive = [names = option.names, target](const std::vector<std::string>& words) {
    const absl::Status status = Assign(target, fmt::format("{}", fmt::join(words, ",")));
    if (!status.ok()) throw CLI::ValidationError(names, std::string(status.message()));
  };
  CLI::Option* added = AddOption(app, option.names, option.help, target, receive);
  if (option.value_is_optional) added->expected(0)->type_name("");
  if (option.refuses_empty) added->check(RefuseEmpty);
}

void AddSettings(CLI::App& app, const CommandSpec& spec, Arguments& arguments) {
  app.add_option("--config", "YAML file of settings; flags override it")
      ->type_name("FILE")
      ->check(RefuseEmpty)
      ->each([&](const std::string& path) { arguments.config_file = path; });
  const bool lists_all = app.get_name() == "config";
  Settings defaults = spec.defaults;
  for (const Setting& setting : SettingsTable(defaults)) {
    if ((setting.audiences & spec.settings) == 0) continue;
    const auto receive = [&arguments, key = setting.key](const std::vector<std::string>& words) {
      arguments.overrides[key] = fmt::format("{}", fmt::join(words, ","));
    };
    const bool is_hidden = !lists_all && IsTuningFlag(setting.flag);
    if (is_hidden) app.footer("`nsctl config --help` lists the flags for tuning.");
    AddOption(app, std::string(setting.flag), std::string(setting.help), setting.target, receive)
        ->group(is_hidden ? kUnlistedGroup : "Settings");
  }
}

CLI::App* AddCommand(CLI::App& parent, const CommandSpec& spec, Arguments& arguments) {
  CLI::App* app = parent.add_subcommand(spec.name, spec.summary);
  for (const Option& option : spec.options) AddOwnOption(*app, option);
  if (spec.uses_cluster) {
    app->add_option("--kubeconfig", "Default: $KUBECONFIG, ~/.kube/config, the pod's account")
        ->type_name("FILE")
        ->check(RefuseEmpty)
        ->each([&](const std::string& path) { arguments.kubeconfig.path = path; });
    app->add_option("--context", "Kubeconfig context to use")
        ->type_name("NAME")
        ->check(RefuseEmpty)
        ->each([&](const std::string& name) { arguments.kubeconfig.context = name; });
    arguments.login.AddTo(*app);
  }
  if (spec.has_json_output) {
    std::vector<std::string> formats = {"text", "json", "yaml"};
    if (spec.has_name_output) formats.emplace_back("name");
    const std::string help = fmt::format("One of {}", fmt::join(formats, ", "));
    app->add_option("-o,--output", help)
        ->type_name("FORMAT")
        ->check(CLI::IsMember(formats).description(""))
        ->each([&](const std::string& format) { arguments.output = format; });
  }
  if (spec.settings != kNoAudience) AddSettings(*app, spec, arguments);
  app->callback([&arguments, spec] {
    arguments.uses_cluster = spec.uses_cluster;
    arguments.defaults = spec.defaults;
  });
  return app;
}

// So that one alias, or one list of flags in a script, serves for every command.
void IgnoreUnusedSharedFlags(CLI::App& app) {
  for (const char* flag : kSharedFlags) {
    if (app.get_option_no_throw(flag) != nullptr) continue;
    app.add_option(flag)->check(RefuseEmpty)->take_last()->group(kIgnoredGroup);
  }
}

// CLI11 would take the word after "--flag=" for that flag's value, so the empty
// value is made a word of its own.
std::vector<std::string> SplitEmptyValues(int argc, const char* const* argv) {
  std::vector<std::string> words;
  for (int i = 1; i < argc; ++i) {
    std::string& word = words.emplace_back(argv[i]);
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      word.pop_back();
      words.emplace_back();
    }
  }
  return words;
}

// Each command defines the shared flags, so those given before it are moved behind it.
void MoveCommandFirst(std::vector<std::string>& words) {
  std::size_t command = 0;
  while (command < words.size()) {
    const std::string flag = words[command].substr(0, words[command].find('='));
    if (std::ranges::count(kSharedFlags, flag) == 0) break;
    command += flag == words[command] ? 2 : 1;
  }
  if (command >= words.size()) return;
  std::rotate(words.begin(), words.begin() + command, words.begin() + command + 1);
}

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
  const std::optional<std::string> nearest = Nearest(word, known);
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
  const std::optional<std::string> nearest = Nearest(flag, known);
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
  first.flags.insert(first.flags.end(), kSharedFlags.begin(), kSharedFlags.end());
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
  std::vector<std::pair<CLI::App*, std::unique_ptr<Command>>> commands;
  for (const auto make : kCommands) {
    std::unique_ptr<Command> command = make();
    CLI::App* app = AddCommand(root, command->Describe(), arguments);
    commands.emplace_back(app, std::move(command));
  }

  std::string topic;
  CLI::App* completion = root.add_subcommand("completion", "Print a shell's completion script");
  completion->add_option("shell", topic)->required()->check(CLI::IsMember({"bash", "zsh"}));
  CLI::App* help = root.add_subcommand("help", "Print the help of nsctl or of a command");
  help->add_option("command", topic);
  const CLI::App* version = root.add_subcommand("version", "Print the version");
  for (CLI::App* app : root.get_subcommands({})) IgnoreUnusedSharedFlags(*app);

  try {
    std::vector<std::string> words = SplitEmptyValues(argc, argv);
    MoveCommandFirst(words);
    // CLI11 takes them last word first.
    std::ranges::reverse(words);
    root.parse(words);
  } catch (const CLI::Success& request) {
    root.exit(request);
    return ExitCode::kSuccess;
  } catch (const CLI::ExtrasError&) {
    return Fail(DescribeUnknownWord(root), ExitCode::kUsage);
  } catch (const CLI::ParseError& error) {
    return Fail(error.what(), ExitCode::kUsage);
  }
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
