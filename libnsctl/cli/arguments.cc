// The only file that includes CLI11, which is slow to compile.
#include "arguments.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>

#include "commands.h"
#include "nearest.h"
#include "output.h"

namespace nsctl::cli {
namespace {

using Receiver = std::function<void(const std::vector<std::string>&)>;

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
  AddOption(app, option.names, option.help, target, receive)->required(option.required);
}

void AddSettings(CLI::App& app, Audiences audiences, Arguments& arguments) {
  app.add_option("--config", "YAML file of settings; flags override it")
      ->type_name("FILE")
      ->check(RefuseEmpty)
      ->each([&](const std::string& path) { arguments.config_file = path; });
  Settings defaults;
  for (const Setting& setting : SettingsTable(defaults)) {
    if ((setting.audiences & audiences) == 0) continue;
    const auto receive = [&arguments, key = setting.key](const std::vector<std::string>& words) {
      arguments.overrides[key] = fmt::format("{}", fmt::join(words, ","));
    };
    AddOption(app, std::string(setting.flag), std::string(setting.help), setting.target, receive)
        ->group("Settings");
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
    app->add_option("-o,--output", "Output format")
        ->check(CLI::IsMember({"text", "json"}))
        ->each([&](const std::string& format) { arguments.json = format == "json"; });
  }
  if (spec.settings != kNoAudience) AddSettings(*app, spec.settings, arguments);
  app->callback([&, uses_cluster = spec.uses_cluster] { arguments.uses_cluster = uses_cluster; });
  return app;
}

// Last word first, as CLI11 wants them. It would take the word after "--flag="
// for that flag's value, so the empty value is made a word of its own.
std::vector<std::string> ReversedWords(int argc, const char* const* argv) {
  std::vector<std::string> words;
  for (int i = argc - 1; i > 0; --i) {
    std::string word = argv[i];
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      word.pop_back();
      words.emplace_back();
    }
    words.push_back(std::move(word));
  }
  return words;
}

std::string DescribeUnknownWord(const CLI::App& root) {
  const std::vector<std::string> unknown = root.remaining(/*recurse=*/true);
  const std::string word = unknown.empty() ? "" : unknown.front();
  std::vector<std::string> known;
  if (!root.remaining().empty() || root.get_subcommands().empty()) {
    if (word.starts_with('-')) return fmt::format("{} must come after a command", word);
    for (const CLI::App* app : root.get_subcommands({})) known.push_back(app->get_name());
    return fmt::format("unknown command \"{}\"; the nearest is \"{}\"", word, Nearest(word, known));
  }
  if (!word.starts_with('-')) return fmt::format("unexpected argument \"{}\"", word);
  for (const CLI::Option* option : root.get_subcommands().front()->get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  const std::string flag = word.substr(0, word.find('='));
  return fmt::format("unknown flag {}; the nearest is {}", flag, Nearest(flag, known));
}

}  // namespace

std::variant<Arguments, ExitCode> ParseArguments(int argc, const char* const* argv) {
  const bool is_plugin = argc > 0 && std::string_view(argv[0]).ends_with("kubectl-nsctl");
  CLI::App root("Deletes Kubernetes namespaces, fast and safely.",
                is_plugin ? "kubectl nsctl" : "nsctl");
  root.set_version_flag("--version", "nsctl " NSCTL_VERSION);
  root.require_subcommand(0, 1);
  root.get_formatter()->column_width(36);

  Arguments arguments;
  std::vector<std::pair<CLI::App*, std::unique_ptr<Command>>> commands;
  for (const auto make : kCommands) {
    std::unique_ptr<Command> command = make();
    CLI::App* app = AddCommand(root, command->Describe(), arguments);
    commands.emplace_back(app, std::move(command));
  }

  try {
    std::vector<std::string> words = ReversedWords(argc, argv);
    root.parse(words);
  } catch (const CLI::Success& request) {
    root.exit(request);
    return ExitCode::kSuccess;
  } catch (const CLI::ExtrasError&) {
    return Fail(DescribeUnknownWord(root), ExitCode::kUsage);
  } catch (const CLI::ParseError& error) {
    return Fail(error.what(), ExitCode::kUsage);
  }
  for (auto& [app, command] : commands) {
    if (app->parsed()) arguments.command = std::move(command);
  }
  if (!arguments.command) return Fail("a command is required; --help lists them", ExitCode::kUsage);
  return arguments;
}

}  // namespace nsctl::cli
