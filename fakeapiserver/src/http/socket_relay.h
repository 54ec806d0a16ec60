// One HTTP/1.1 connection, relayed to the in-process server.
#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <functional>
#include <string>

#include "nsctl/connection.h"

namespace nsctl::fake {

struct RelayContext {
  std::shared_ptr<Transport> transport;
  // Null for plain HTTP.
  boost::asio::ssl::context* tls = nullptr;
  // Empty lets everyone in.
  std::string token;
};

// Serves the socket until it closes, and then calls `on_closed`. Dropping the
// handle closes it. `context` must outlive that.
Handle StartSocketRelay(boost::asio::ip::tcp::socket socket, const RelayContext& context,
                        std::function<void()> on_closed);

}  // namespace nsctl::fake
