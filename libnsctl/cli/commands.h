// Every subcommand, in the order that --help lists them.
#pragma once

#include <array>
#include <memory>

#include "command.h"

namespace nsctl::cli {

std::unique_ptr<Command> MakeConfigCommand();

inline constexpr std::array kCommands = {
    MakeConfigCommand,
};

}  // namespace nsctl::cli
