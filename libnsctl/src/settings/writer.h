// Settings as a config file in JSON; FormatSettings writes the YAML.
#pragma once

#include <boost/json/object.hpp>

#include "nsctl/settings.h"

namespace nsctl {

boost::json::object SettingsAsJson(Settings settings);

}  // namespace nsctl
