// One request, from waiting for a slot to the last byte of its reply.
#pragma once

#include <memory>
#include <string>

#include "net/auth/credentials.h"
#include "net/http/dial.h"
#include "net/http/pool.h"
#include "net/http/stream.h"
#include "nsctl/connection.h"

namespace nsctl::http {

// What the exchanges with one server share.
struct Client {
  ClusterConfig cluster;
  std::shared_ptr<Clock> clock;
  StreamFactory make_stream;
  std::shared_ptr<auth::Credentials> credentials;
  Pool pool;
  // Replaced when the credential brings a new certificate, which is kept beside it, and when the
  // authority's file changes.
  std::shared_ptr<const Route> route;
  std::string issued_certificate_pem;
  // The exchanges that have not ended, and those of them that have a connection of the pool.
  int exchanges = 0;
  int connected = 0;
  Duration last_dial{};
  // Closes idle connections. It runs only while an exchange does, such as a controller's watch,
  // because it would keep the host's io_context running.
  Handle expiry;
  TimePoint expiry_at = TimePoint::max();
};

// What `certificate_authority_file` now holds; empty if there is none, or it cannot be read.
std::string ReadAuthority(const ClusterConfig& cluster);

// As Transport::Send.
Handle StartExchange(std::shared_ptr<Client> client, Request request, ResponseHandler handler);

}  // namespace nsctl::http
