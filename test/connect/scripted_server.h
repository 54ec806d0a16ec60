// A loopback server whose every byte a test dictates.
#pragma once

#include <openssl/types.h>

#include <atomic>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "support/certificate.h"

namespace nsctl::test {

struct KeyPairOptions {
  // Null means self-signed, and an authority.
  const KeyPair* issuer = nullptr;
  // Zero means an elliptic-curve key.
  unsigned rsa_bits = 0;
};

// `names` is a subjectAltName: "DNS:example.test,IP:::1".
KeyPair MakeKeyPair(const std::string& common_name, const std::string& names,
                    const KeyPairOptions& options = {});

// The server's end of one connection. Reads return "" once the client has gone.
class Peer {
 public:
  explicit Peer(int socket);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer();

  // Call it twice for TLS inside a proxy's TLS. Any client certificate is accepted.
  bool StartTls(const KeyPair& keys);
  // The innermost session then ends as if someone on the way had cut it.
  void OmitCloseNotify();
  std::string ClientName() const;
  std::string RequestedServerName() const;

  std::string Read(std::size_t size);
  // Head and body.
  std::string ReadRequest();
  void Write(const std::string& bytes);
  void Answer(const std::string& body, int status = 200);
  // Answers every request with its own text.
  void Echo();

 private:
  BIO* chain_;
  SSL* session_ = nullptr;
};

class ScriptedServer {
 public:
  // Runs on a thread for each connection, which closes when it returns.
  using Script = std::function<void(Peer&)>;

  explicit ScriptedServer(Script script, bool ipv6 = false);
  ~ScriptedServer();

  // 0 if the address cannot be bound.
  int port() const { return port_; }
  std::string Url(const std::string& scheme) const;
  int accepted() const { return accepted_; }
  int closed() const { return closed_; }

 private:
  Script script_;
  int listener_;
  int port_ = 0;
  std::atomic<int> accepted_ = 0;
  std::atomic<int> closed_ = 0;
  // The acceptor's, until it has been joined.
  std::vector<int> sockets_;
  std::vector<std::jthread> threads_;
  std::jthread acceptor_;
};

// Echo over TLS.
ScriptedServer::Script TlsEcho(const KeyPair& keys);

}  // namespace nsctl::test
