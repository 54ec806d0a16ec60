// Puts a loopback server some distance away.
#pragma once

#include <memory>

#include "nsctl/cluster.h"
#include "nsctl/connection.h"

namespace nsctl::test {

// A TCP relay on a thread of its own, which delays bytes and the end of a stream. It limits no
// bandwidth, and what a client sent before it left still arrives.
class Relay {
 public:
  // `cluster.server` must be on 127.0.0.1 and end in its port. Each direction takes half of
  // `round_trip`.
  Relay(const ClusterConfig& cluster, Duration round_trip);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  // The same cluster and credentials, reached through the relay.
  const ClusterConfig& config() const { return config_; }

  // Of what the server sends from now on.
  void SetReplyDelay(Duration delay);
  // As a gateway does, it hangs up on any connection beyond so many.
  void SetMostConnections(int most);
  int open_connections() const;
  int refused_connections() const;
  // What the relay's thread has used.
  Duration CpuTime() const;

  // From when this returns, nothing passes in either direction. Connections stay open.
  void Freeze();

 private:
  struct Server;
  ClusterConfig config_;
  std::unique_ptr<Server> server_;
};

}  // namespace nsctl::test
