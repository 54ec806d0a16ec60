// The TLS sessions of one connection, if it has any: a proxy's, and the server's inside it.
//
// OpenSSL reads and writes the socket itself, and has a buffer only while a record is under way.
// asio::ssl::stream would keep 68 KiB of buffers for each of up to 800 connections.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "net/http/tls.h"

namespace nsctl::http {

inline absl::Status ConnectionWasClosed() {
  return absl::OutOfRangeError("the connection was closed");
}
inline absl::Status ConnectionWasCut() { return absl::UnavailableError("the connection was cut"); }

// A socket that never blocks. Each call returns how many bytes it moved. After zero, the socket
// knows why.
class Socket {
 public:
  virtual std::size_t Receive(std::span<char> space) = 0;
  virtual std::size_t Send(std::string_view bytes) = 0;

 protected:
  ~Socket() = default;
};

// False or zero means that the socket moved no more, and that the same call can be made again. The
// errors are Stream's.
class TlsLayers {
 public:
  // `socket` must outlive this.
  explicit TlsLayers(Socket& socket);

  absl::Status Add(const TlsContext& context, const std::string& name);
  // Of the layer that was added last.
  absl::StatusOr<bool> Handshake();
  absl::StatusOr<std::size_t> Read(std::span<char> space);
  absl::StatusOr<std::size_t> Write(std::string_view bytes);

  bool empty() const { return sessions_.empty(); }
  bool HasUnreadInput() const;

 private:
  // OK if the last call only has to wait for the socket.
  absl::Status Failure() const;

  // The last layer, which owns those under it and the sessions.
  std::unique_ptr<BIO, void (*)(BIO*)> top_;
  std::vector<SSL*> sessions_;
};

}  // namespace nsctl::http
