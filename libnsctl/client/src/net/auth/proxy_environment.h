// The proxy that the environment names for a server, by Go's rules.
#pragma once

#include <string>

#include "net/http/url.h"

namespace nsctl::auth {

// Empty if the variable is not set.
std::string Environment(const char* name);

// From HTTPS_PROXY or HTTP_PROXY, and NO_PROXY. Empty means a direct connection,
// which a loopback server always gets.
std::string ProxyFromEnvironment(const http::Url& server);

}  // namespace nsctl::auth
