// What a subcommand is. To add one, write a file that defines a Command and
// its factory, and list the factory in commands.h.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "nsctl/cluster.h"
#include "nsctl/connection.h"
#include "nsctl/settings.h"
#include "settings/table.h"

namespace nsctl::cli {

enum class ExitCode {
  kSuccess = 0,
  // The work could not be done: no connection, no permission, a refusal.
  kFailure = 1,
  // A bad flag, config file or kubeconfig. Nothing was sent.
  kUsage = 2,
  // The command worked and found something amiss: a blocker, an orphan, a timeout.
  kFindings = 3,
};

// An empty value is refused, and so is a second, different one, unless the target is a list.
struct Option {
  // "--timeout", "-l,--selector", or a bare word for positional arguments.
  std::string names;
  std::string help;
  // Holds the default, and receives the value before Run.
  std::variant<bool*, int*, double*, std::string*, Duration*, std::vector<std::string>*> target;
  // For text: the flag alone then means "true".
  bool value_is_optional = false;
  // For a list: each value is the name of one file, which may hold a comma.
  bool takes_files = false;
};

struct CommandSpec {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  // Takes --kubeconfig and --context.
  bool uses_cluster = true;
  // Takes -o text|json|yaml.
  bool has_json_output = true;
  // Takes -o name too.
  bool has_name_output = false;
  // Takes --config, and the flags of the settings meant for these audiences.
  Audiences settings = kNoAudience;
  // Those of them whose keys start so have no effect. They are accepted, and not listed.
  std::vector<std::string> ignored_settings;
  // Takes --config several times.
  bool compares_configs = false;
};

// The shared flags, loaded and validated.
struct Invocation {
  // As given, so that a suggested command can repeat them.
  KubeconfigOptions kubeconfig;
  std::filesystem::path config_file;
  ClusterConfig cluster;
  Settings settings;
  // Under -o yaml too, which PrintJson then writes.
  bool json = false;
  bool names_only = false;
  // The process's own, which `ps` shows.
  std::span<char*> argv;
  // Each --config after the first, with the flags on top.
  std::vector<std::pair<std::filesystem::path, Settings>> further_configs;
};

class Command {
 public:
  virtual ~Command() = default;

  // Called once. The options' targets must live as long as the command.
  virtual CommandSpec Describe() = 0;

  // Asked once the options are in. If not, no kubeconfig is read.
  virtual bool NeedsCluster() const { return true; }

  // May remove those that are not to override the config file.
  virtual void TakeSettingFlags(SettingFlags& /*flags*/) {}

  // Writes through output.h.
  virtual ExitCode Run(const Invocation& invocation) = 0;
};

}  // namespace nsctl::cli
