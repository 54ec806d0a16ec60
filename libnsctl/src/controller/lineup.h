// The namespaces that are about to send deletes, in the order of their turns.
#pragma once

#include <list>
#include <string>

#include "nsctl/connection.h"

namespace nsctl::core {

using Lineup = std::list<std::string>;

// The Handle holds the place.
inline Handle Join(Lineup& lineup, const std::string& name) {
  return Handle([&lineup, place = lineup.insert(lineup.end(), name)] { lineup.erase(place); });
}

}  // namespace nsctl::core
