#include "net/http/asio_stream.h"

#include <poll.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <optional>

#include "absl/strings/str_cat.h"
#include "net/http/connect_race.h"
#include "net/http/tls_layers.h"
#include "net/http/url.h"

namespace nsctl::http {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// Most replies fit the small read. A connection that fills it moves to the size of a TLS record.
constexpr std::size_t kSmallRead = 4 << 10;
constexpr std::size_t kLargeRead = 16 << 10;

absl::Status StreamStatus(const error_code& error) {
  return error ? absl::UnavailableError(error.message()) : absl::OkStatus();
}

class AsioStream final : public Stream,
                         public Socket,
                         public std::enable_shared_from_this<AsioStream> {
 public:
  explicit AsioStream(const asio::any_io_executor& strand) : socket_(strand) {}

  void Connect(const std::string& host, std::uint16_t port, Done done) override {
    // An address needs no resolver, and so none of Asio's resolver threads.
    if (!AddressBytes(host).empty()) {
      return ConnectToAny({{asio::ip::make_address(host), port}}, std::move(done));
    }
    resolver_.emplace(socket_.get_executor());
    resolver_->async_resolve(
        host, std::to_string(port), tcp::resolver::numeric_service,
        [self = shared_from_this(), done = std::move(done)](
            error_code error, const tcp::resolver::results_type& found) mutable {
          if (self->closed_) error = asio::error::operation_aborted;
          if (error) return done(StreamStatus(error));
          self->ConnectToAny({found.begin(), found.end()}, std::move(done));
        });
  }

  void StartTls(const TlsContext& context, const std::string& name, Done done) override {
    if (absl::Status added = tls_.Add(context, name); !added.ok()) {
      return Finish(std::move(added), std::move(done));
    }
    Run(&AsioStream::Handshake, [done = std::move(done)](const absl::Status& status) {
      if (status.ok() || absl::IsFailedPrecondition(status)) return done(status);
      done(absl::UnavailableError(absl::StrCat("TLS handshake failed: ", status.message())));
    });
  }

  void Write(std::string bytes, Done done) override {
    output_ = std::move(bytes);
    written_ = 0;
    Run(&AsioStream::WriteRest, std::move(done));
  }

  void ReadMore(Done done) override { Run(&AsioStream::ReadSome, std::move(done)); }

  std::string_view input() const override {
    return {static_cast<const char*>(input_.data().data()), input_.size()};
  }

  void Consume(std::size_t size) override { input_.consume(size); }

  bool IsQuiet() override {
    pollfd events{.fd = socket_.native_handle(), .events = POLLIN};
    return !closed_ && input_.size() == 0 && !tls_.HasUnreadInput() && ::poll(&events, 1, 0) == 0;
  }

  void Close() override {
    closed_ = true;
    if (resolver_) resolver_->cancel();
    if (const auto race = race_.lock()) race->Cancel();
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  // Does what the socket allows, and says whether the operation is complete.
  using Step = absl::StatusOr<bool> (AsioStream::*)();

  void ConnectToAny(std::deque<tcp::endpoint> endpoints, Done done) {
    const auto race = std::make_shared<ConnectRace>(
        socket_.get_executor(), std::move(endpoints),
        [self = shared_from_this(), done = std::move(done)](error_code error, tcp::socket& socket) {
          if (!error) socket.set_option(tcp::no_delay(true), error);
          if (!error) socket.non_blocking(true, error);
          if (!error) self->socket_ = std::move(socket);
          done(StreamStatus(error));
        });
    race_ = race;
    race->Start();
  }

  absl::StatusOr<bool> Handshake() { return tls_.Handshake(); }

  absl::StatusOr<bool> WriteRest() {
    while (written_ < output_.size()) {
      const auto size = tls_.Write(std::string_view(output_).substr(written_));
      if (!size.ok()) return size.status();
      if (*size == 0) return false;
      written_ += *size;
    }
    std::string().swap(output_);
    return true;
  }

  absl::StatusOr<bool> ReadSome() {
    const asio::mutable_buffer space = input_.prepare(read_size_);
    const auto size = tls_.Read({static_cast<char*>(space.data()), space.size()});
    if (!size.ok()) return size.status();
    input_.commit(*size);
    if (*size == kSmallRead) read_size_ = kLargeRead;
    return *size > 0;
  }

  std::size_t Receive(std::span<char> space) override {
    awaited_ = tcp::socket::wait_read;
    return socket_.read_some(asio::buffer(space.data(), space.size()), socket_error_);
  }

  std::size_t Send(std::string_view bytes) override {
    awaited_ = tcp::socket::wait_write;
    return socket_.write_some(asio::buffer(bytes.data(), bytes.size()), socket_error_);
  }

  void Run(Step step, Done done) {
    const absl::StatusOr<bool> complete = (this->*step)();
    if (!complete.ok() || *complete) return Finish(complete.status(), std::move(done));
    if (socket_error_ == asio::error::eof) {
      return Finish(tls_.empty() ? ConnectionWasClosed() : ConnectionWasCut(), std::move(done));
    }
    if (socket_error_ && socket_error_ != asio::error::would_block) {
      return Finish(StreamStatus(socket_error_), std::move(done));
    }
    socket_.async_wait(awaited_, [self = shared_from_this(), step,
                                  done = std::move(done)](error_code error) mutable {
      if (error) return done(StreamStatus(error));
      self->Run(step, std::move(done));
    });
  }

  void Finish(absl::Status status, Done done) {
    asio::post(socket_.get_executor(),
               [self = shared_from_this(), status = std::move(status), done = std::move(done)] {
                 done(self->closed_ ? StreamStatus(asio::error::operation_aborted) : status);
               });
  }

  tcp::socket socket_;
  // Of the last read or write.
  error_code socket_error_;
  tcp::socket::wait_type awaited_ = tcp::socket::wait_read;
  TlsLayers tls_{*this};
  std::optional<tcp::resolver> resolver_;
  std::weak_ptr<ConnectRace> race_;
  boost::beast::flat_buffer input_;
  std::string output_;
  std::size_t written_ = 0;
  std::size_t read_size_ = kSmallRead;
  bool closed_ = false;
};

}  // namespace

std::shared_ptr<Stream> MakeAsioStream(const boost::asio::any_io_executor& strand) {
  return std::make_shared<AsioStream>(strand);
}

}  // namespace nsctl::http
