// The fake apiserver on a loopback port, in real time.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "nsctl/cluster.h"
#include "nsctl/fake/api_server.h"
#include "nsctl/fake/config.h"

namespace nsctl::fake {

struct ListenConfig {
  // On 127.0.0.1. Zero picks a free one.
  std::uint16_t port = 0;

  // HTTPS, with a fresh certificate and bearer token. Plain HTTP asks for no
  // credential, since kubectl sends none over it.
  bool tls = true;
};

// Serves on a thread of its own until destroyed. All members may be called from
// any other thread.
class HttpServer {
 public:
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(ServerConfig config = {},
                                                           const ListenConfig& listen = {});

  virtual ~HttpServer() = default;

  // How to reach it: for Controller::Start, and as the text of a kubeconfig.
  virtual const ClusterConfig& cluster() const = 0;
  virtual std::string Kubeconfig() const = 0;

  // Runs `action` on the server's thread, and waits for it.
  virtual void With(const std::function<void(ApiServer&)>& action) = 0;
};

}  // namespace nsctl::fake
