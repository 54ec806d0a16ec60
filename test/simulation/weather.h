// The server's faults: they change through the storm, and then stop or turn mild.
#pragma once

#include "simulation/world.h"

namespace nsctl::simulation {

inline constexpr const char* kAggregatedGroup = "remote.example.com";

void ScheduleWeather(World& world);

}  // namespace nsctl::simulation
