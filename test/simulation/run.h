// One simulated run of the shipped controller among its neighbours.
#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "simulation/world.h"

namespace nsctl::simulation {

// Returns what went wrong, one line each. `trace`, if not null, gets every request
// and every observer event with its virtual time.
std::vector<std::string> Run(std::uint64_t seed, Tally& tally, std::ostream* trace = nullptr,
                             Sabotage sabotage = Sabotage::kNone);

}  // namespace nsctl::simulation
