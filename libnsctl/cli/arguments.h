// Reads the command line.
#pragma once

#include <filesystem>
#include <memory>
#include <variant>
#include <vector>

#include "command.h"
#include "settings/table.h"

namespace nsctl::cli {

struct Arguments {
  // With its own options filled in.
  std::unique_ptr<Command> command;
  bool uses_cluster = false;
  KubeconfigOptions kubeconfig;
  // These override who the kubeconfig logs in as.
  std::string token;
  Impersonation as;
  // Each once, and several only for a command that compares them.
  std::vector<std::filesystem::path> config_files;
  SettingFlags settings;
  // What -o was given.
  std::string output = "text";
};

// An exit code means that nothing is left to do: help or an error was printed.
std::variant<Arguments, ExitCode> ParseArguments(int argc, const char* const* argv);

}  // namespace nsctl::cli
