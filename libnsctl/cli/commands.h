// Every subcommand, in the order that --help lists them.
#pragma once

#include <array>
#include <memory>

#include "command.h"

namespace nsctl::cli {

std::unique_ptr<Command> MakeRunCommand();
std::unique_ptr<Command> MakeDeleteCommand();
std::unique_ptr<Command> MakeExplainCommand();
std::unique_ptr<Command> MakeUnstickCommand();
std::unique_ptr<Command> MakeOrphansCommand();
std::unique_ptr<Command> MakeCheckCommand();
std::unique_ptr<Command> MakeConfigCommand();
std::unique_ptr<Command> MakeFenceCommand();
std::unique_ptr<Command> MakeBenchCommand();

inline constexpr std::array kCommands = {
    MakeRunCommand,   MakeDeleteCommand, MakeExplainCommand, MakeUnstickCommand, MakeOrphansCommand,
    MakeCheckCommand, MakeConfigCommand, MakeFenceCommand,   MakeBenchCommand,
};

}  // namespace nsctl::cli
