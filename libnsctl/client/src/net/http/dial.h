// Opens a stream to the server: TCP, then a proxy's tunnel, then TLS.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "net/http/stream.h"
#include "net/http/tls.h"
#include "net/http/url.h"
#include "nsctl/cluster.h"

namespace nsctl::http {

struct Route {
  Url server;
  std::string tls_name;
  // Null for an http:// server.
  TlsContext tls;
  std::optional<Url> proxy;
  // Null unless the proxy is https://.
  TlsContext proxy_tls;
  // Whole lines that every request carries.
  std::string impersonation_headers;
};

// Checks all of `cluster` but its tokens.
absl::StatusOr<Route> MakeRoute(const ClusterConfig& cluster);

// Closing the stream abandons the attempt.
void Dial(std::shared_ptr<Stream> stream, std::shared_ptr<const Route> route, Stream::Done done);

}  // namespace nsctl::http
