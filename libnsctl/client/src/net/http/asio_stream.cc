#include "net/http/asio_stream.h"

#include <poll.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <optional>

#include "net/http/connect_race.h"
#include "net/http/url.h"

namespace nsctl::http {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// One handler type for all reads and writes keeps Asio's templates few.
using Transferred = std::function<void(error_code, std::size_t)>;

// Most replies fit the small read. A connection that fills it moves to the size of a TLS record.
constexpr std::size_t kSmallRead = 4 << 10;
constexpr std::size_t kLargeRead = 16 << 10;

absl::Status StreamStatus(const error_code& error) {
  if (!error) return absl::OkStatus();
  if (error == asio::error::eof) return absl::OutOfRangeError("the connection was closed");
  if (error == asio::ssl::error::stream_truncated) {
    return absl::UnavailableError("the connection was cut");
  }
  return absl::UnavailableError(error.message());
}

// What the server's TLS runs over: the socket, or a TLS session with a proxy.
struct Carrier {
  using executor_type = tcp::socket::executor_type;
  using lowest_layer_type = tcp::socket::lowest_layer_type;

  explicit Carrier(const executor_type& strand) : socket(strand) {}

  executor_type get_executor() { return socket.get_executor(); }
  lowest_layer_type& lowest_layer() { return socket.lowest_layer(); }

  template <typename Handler>
  void async_read_some(asio::mutable_buffer buffer, Handler&& handler) {
    if (proxy_tls) return proxy_tls->async_read_some(buffer, Erase(std::forward<Handler>(handler)));
    socket.async_read_some(buffer, std::forward<Handler>(handler));
  }

  template <typename Handler>
  void async_write_some(asio::const_buffer buffer, Handler&& handler) {
    if (proxy_tls) {
      return proxy_tls->async_write_some(buffer, Erase(std::forward<Handler>(handler)));
    }
    socket.async_write_some(buffer, std::forward<Handler>(handler));
  }

  template <typename Handler>
  static Transferred Erase(Handler handler) {
    return [shared = std::make_shared<Handler>(std::move(handler))](
               error_code error, std::size_t size) { (*shared)(error, size); };
  }

  tcp::socket socket;
  std::unique_ptr<asio::ssl::stream<tcp::socket&>> proxy_tls;
};

class AsioStream final : public Stream, public std::enable_shared_from_this<AsioStream> {
 public:
  explicit AsioStream(const asio::any_io_executor& strand) : carrier_(strand) {}

  void Connect(const std::string& host, std::uint16_t port, Done done) override {
    // An address needs no resolver, and so none of Asio's resolver threads.
    if (!AddressBytes(host).empty()) {
      return ConnectToAny({{asio::ip::make_address(host), port}}, std::move(done));
    }
    resolver_.emplace(carrier_.get_executor());
    resolver_->async_resolve(
        host, std::to_string(port), tcp::resolver::numeric_service,
        [self = shared_from_this(), done = std::move(done)](
            error_code error, const tcp::resolver::results_type& found) mutable {
          if (self->closed_) error = asio::error::operation_aborted;
          if (error) return done(StreamStatus(error));
          self->ConnectToAny({found.begin(), found.end()}, std::move(done));
        });
  }

  void StartTls(Peer peer, const TlsContext& context, const std::string& name, Done done) override {
    SSL* const session = NewTlsSession(context, name);
    if (session == nullptr) {
      return asio::post(carrier_.get_executor(), [done = std::move(done)] {
        done(absl::FailedPreconditionError("the TLS server name is not valid"));
      });
    }
    auto finish = [self = shared_from_this(), session, done = std::move(done)](error_code error) {
      const auto verdict = SSL_get_verify_result(session);
      if (!error) return done(absl::OkStatus());
      if (verdict != X509_V_OK && SSL_get_verify_mode(session) != SSL_VERIFY_NONE) {
        return done(absl::FailedPreconditionError("its certificate was refused: " +
                                                  ExplainRefusal(verdict)));
      }
      done(absl::UnavailableError("TLS handshake failed: " + error.message()));
    };
    if (peer == Peer::kProxy) {
      carrier_.proxy_tls =
          std::make_unique<asio::ssl::stream<tcp::socket&>>(carrier_.socket, session);
      carrier_.proxy_tls->async_handshake(asio::ssl::stream_base::client, std::move(finish));
    } else {
      tls_.emplace(carrier_, session);
      tls_->async_handshake(asio::ssl::stream_base::client, std::move(finish));
    }
  }

  void Write(std::string bytes, Done done) override {
    output_ = std::move(bytes);
    WriteFrom(0, std::move(done));
  }

  void ReadMore(Done done) override {
    const asio::mutable_buffer space = input_.prepare(read_size_);
    Transferred finish = [self = shared_from_this(), done = std::move(done)](error_code error,
                                                                             std::size_t size) {
      self->input_.commit(size);
      if (size == kSmallRead) self->read_size_ = kLargeRead;
      done(StreamStatus(error));
    };
    if (tls_) return tls_->async_read_some(space, std::move(finish));
    carrier_.async_read_some(space, std::move(finish));
  }

  std::string_view input() const override {
    return {static_cast<const char*>(input_.data().data()), input_.size()};
  }

  void Consume(std::size_t size) override { input_.consume(size); }

  bool IsQuiet() override {
    pollfd events{.fd = carrier_.socket.native_handle(), .events = POLLIN};
    return !closed_ && input_.size() == 0 && (!tls_ || SSL_pending(tls_->native_handle()) == 0) &&
           ::poll(&events, 1, 0) == 0;
  }

  void Close() override {
    closed_ = true;
    if (resolver_) resolver_->cancel();
    if (const auto race = race_.lock()) race->Cancel();
    error_code ignored;
    carrier_.socket.close(ignored);
  }

 private:
  void ConnectToAny(std::deque<tcp::endpoint> endpoints, Done done) {
    const auto race = std::make_shared<ConnectRace>(
        carrier_.get_executor(), std::move(endpoints),
        [self = shared_from_this(), done = std::move(done)](error_code error, tcp::socket& socket) {
          if (!error) socket.set_option(tcp::no_delay(true), error);
          if (!error) self->carrier_.socket = std::move(socket);
          done(StreamStatus(error));
        });
    race_ = race;
    race->Start();
  }

  void WriteFrom(std::size_t offset, Done done) {
    const asio::const_buffer rest = asio::buffer(output_) + offset;
    Transferred next = [self = shared_from_this(), offset, done = std::move(done)](
                           error_code error, std::size_t size) mutable {
      if (!error && offset + size < self->output_.size()) {
        return self->WriteFrom(offset + size, std::move(done));
      }
      std::string().swap(self->output_);
      done(StreamStatus(error));
    };
    if (tls_) return tls_->async_write_some(rest, std::move(next));
    carrier_.async_write_some(rest, std::move(next));
  }

  Carrier carrier_;
  std::optional<asio::ssl::stream<Carrier&>> tls_;
  std::optional<tcp::resolver> resolver_;
  std::weak_ptr<ConnectRace> race_;
  boost::beast::flat_buffer input_;
  std::string output_;
  std::size_t read_size_ = kSmallRead;
  bool closed_ = false;
};

}  // namespace

std::shared_ptr<Stream> MakeAsioStream(const boost::asio::any_io_executor& strand) {
  return std::make_shared<AsioStream>(strand);
}

}  // namespace nsctl::http
