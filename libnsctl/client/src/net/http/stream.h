// One TCP connection, with up to two layers of TLS: a proxy's and the server's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "net/http/tls.h"

namespace nsctl::http {

// One operation at a time. Each keeps the stream alive, and calls back on the
// strand, never before it has returned. The error is OutOfRange at a clean end of
// input, FailedPrecondition for a refused certificate, and otherwise Unavailable.
class Stream {
 public:
  using Done = std::function<void(absl::Status)>;

  virtual ~Stream() = default;

  virtual void Connect(const std::string& host, std::uint16_t port, Done done) = 0;
  // A second call starts a session inside the first.
  virtual void StartTls(const TlsContext& context, const std::string& name, Done done) = 0;
  virtual void Write(std::string bytes, Done done) = 0;

  // Appends at least one byte to input().
  virtual void ReadMore(Done done) = 0;
  virtual std::string_view input() const = 0;
  virtual void Consume(std::size_t size) = 0;

  // Whether the peer has neither hung up nor sent anything unasked.
  virtual bool IsQuiet() = 0;

  // Fails the operation in progress, and all later ones.
  virtual void Close() = 0;
};

using StreamFactory = std::function<std::shared_ptr<Stream>()>;

}  // namespace nsctl::http
