// Reads the command line.
#pragma once

#include <filesystem>
#include <memory>
#include <variant>
#include <vector>

#include "command.h"
#include "login_flags.h"
#include "settings/loader.h"

namespace nsctl::cli {

struct Arguments {
  // With its own options filled in.
  std::unique_ptr<Command> command;
  bool uses_cluster = false;
  KubeconfigOptions kubeconfig;
  LoginFlags login;
  Settings defaults;
  std::filesystem::path config_file;
  Overrides overrides;
  // What -o was given.
  std::string output = "text";
};

// An exit code means that nothing is left to do: help or an error was printed.
std::variant<Arguments, ExitCode> ParseArguments(int argc, const char* const* argv);

}  // namespace nsctl::cli
