#include "http/socket_relay.h"

#include <openssl/crypto.h>

#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <optional>
#include <sstream>

#include "absl/time/time.h"
#include "base/time.h"

#include "encoding/api_error.h"

namespace nsctl::fake {
namespace {

namespace beast = boost::beast;
using Socket = boost::asio::ip::tcp::socket;
using boost::system::error_code;

// Above the API's own limit, so that most oversized bodies get its Status.
constexpr std::size_t kMaxRequestBytes = std::size_t{16} << 20;
// A watcher that falls this far behind is dropped, as on the real server.
constexpr std::size_t kMaxUnsentBytes = std::size_t{256} << 20;
// Over a socket it is for the client to give up.
constexpr Duration kNoTimeout = std::chrono::hours(24 * 365);

std::optional<Method> MethodOf(beast::http::verb verb) {
  switch (verb) {
    case beast::http::verb::get:
      return Method::kGet;
    case beast::http::verb::post:
      return Method::kPost;
    case beast::http::verb::put:
      return Method::kPut;
    case beast::http::verb::patch:
      return Method::kPatch;
    case beast::http::verb::delete_:
      return Method::kDelete;
    default:
      return std::nullopt;
  }
}

class SocketRelay : public std::enable_shared_from_this<SocketRelay> {
 public:
  SocketRelay(Socket socket, const RelayContext& context, std::function<void()> on_closed)
      : socket_(std::move(socket)), context_(context), on_closed_(std::move(on_closed)) {}

  void Start() {
    if (context_.tls == nullptr) return Read();
    tls_.emplace(socket_, *context_.tls);
    tls_->async_handshake(
        boost::asio::ssl::stream_base::server,
        [self = shared_from_this()](error_code error) { error ? self->Close() : self->Read(); });
  }

  void Close() {
    reply_.Reset();
    error_code ignored;
    socket_.close(ignored);
    if (const auto notify = std::exchange(on_closed_, nullptr)) notify();
  }

 private:
  using Completion = std::function<void(error_code, std::size_t)>;

  // A read is kept going during a reply too: it is how a hang-up is noticed.
  void Read() {
    parser_.emplace();
    parser_->body_limit(kMaxRequestBytes);
    Completion done = [self = shared_from_this()](error_code error, std::size_t) {
      self->OnRead(error);
    };
    if (tls_) {
      beast::http::async_read(*tls_, input_, *parser_, std::move(done));
    } else {
      beast::http::async_read(socket_, input_, *parser_, std::move(done));
    }
  }

  void OnRead(error_code error) {
    if (!socket_.is_open()) return;
    if (error == beast::http::error::body_limit && !replying_) {
      keep_alive_ = false;
      return Refuse(ErrorWithCode(413, "Request entity too large"));
    }
    if (error) return Close();
    request_waiting_ = true;
    if (!replying_) Dispatch();
  }

  bool IsAuthorized(std::string_view header) const {
    const std::string expected = "Bearer " + context_.token;
    return context_.token.empty() ||
           (header.size() == expected.size() &&
            CRYPTO_memcmp(header.data(), expected.data(), header.size()) == 0);
  }

  void Dispatch() {
    using beast::http::field;
    request_waiting_ = false;
    replying_ = true;
    auto message = parser_->release();
    keep_alive_ = message.keep_alive() && message.version() == 11;
    chunked_ = message.version() == 11;
    Read();
    if (!IsAuthorized(message[field::authorization]))
      return Refuse(ErrorWithCode(401, "Unauthorized"));
    const std::optional<Method> method = MethodOf(message.method());
    if (!method) {
      keep_alive_ = false;
      return Refuse(Unimplemented("this HTTP method", 405));
    }
    reply_ = context_.transport->Send(
        {.method = *method,
         .target = message.target(),
         .accept = message[field::accept],
         .content_type = message[field::content_type],
         .if_none_match = message[field::if_none_match],
         .body = std::move(message.body()),
         .timeout = kNoTimeout},
        {.on_head = [this](const ResponseHead& head) { SendHead(head); },
         .on_data = [this](std::string_view data) { SendData(data); },
         .on_end = [this](const absl::Status& status) { EndReply(status.ok()); }});
  }

  void Refuse(const ApiError& error) {
    const Answer answer = error.ToAnswer();
    SendHead(answer.head);
    SendData(answer.body);
    EndReply(true);
  }

  void SendHead(const ResponseHead& head) {
    using beast::http::field;
    beast::http::response<beast::http::empty_body> response;
    response.result(head.status);
    if (!head.content_type.empty()) response.set(field::content_type, head.content_type);
    if (!head.etag.empty()) response.set(field::etag, head.etag);
    if (!head.retry_after.empty()) response.set(field::retry_after, head.retry_after);
    if (head.date) {
      response.set(field::date, absl::FormatTime(text::kHttpDate, absl::FromChrono(*head.date),
                                                 absl::UTCTimeZone()));
    }
    response.keep_alive(keep_alive_);
    chunked_ = chunked_ && head.status != 304;
    response.chunked(chunked_);
    std::ostringstream text;
    text << response.base();
    Write(text.str());
  }

  void SendData(std::string_view data) {
    if (data.empty()) return;
    if (unsent_.size() > kMaxUnsentBytes) return Close();
    Write(chunked_ ? beast::buffers_to_string(beast::http::make_chunk(boost::asio::buffer(data)))
                   : std::string(data));
  }

  void EndReply(bool complete) {
    replying_ = false;
    closing_ = !complete || !keep_alive_;
    Write(complete && chunked_ ? beast::buffers_to_string(beast::http::make_chunk_last()) : "");
    if (request_waiting_ && !closing_) Dispatch();
  }

  // Flushing is put off, so that a head, its body and its end leave together.
  void Write(const std::string& bytes) {
    unsent_ += bytes;
    if (std::exchange(flushing_, true)) return;
    boost::asio::post(socket_.get_executor(), [self = shared_from_this()] { self->Flush(); });
  }

  void Flush() {
    sending_ = std::exchange(unsent_, {});
    flushing_ = !sending_.empty();
    if (!flushing_) {
      if (closing_) Close();
      return;
    }
    Completion done = [self = shared_from_this()](error_code error, std::size_t) {
      error ? self->Close() : self->Flush();
    };
    if (tls_) {
      boost::asio::async_write(*tls_, boost::asio::buffer(sending_), std::move(done));
    } else {
      boost::asio::async_write(socket_, boost::asio::buffer(sending_), std::move(done));
    }
  }

  Socket socket_;
  std::optional<boost::asio::ssl::stream<Socket&>> tls_;
  const RelayContext& context_;
  std::function<void()> on_closed_;

  beast::flat_buffer input_;
  std::optional<beast::http::request_parser<beast::http::string_body>> parser_;
  bool request_waiting_ = false;

  Handle reply_;
  bool replying_ = false;
  bool keep_alive_ = true;
  bool chunked_ = true;

  std::string unsent_;
  std::string sending_;
  bool flushing_ = false;
  bool closing_ = false;
};

}  // namespace

Handle StartSocketRelay(Socket socket, const RelayContext& context,
                        std::function<void()> on_closed) {
  auto relay = std::make_shared<SocketRelay>(std::move(socket), context, std::move(on_closed));
  relay->Start();
  return Handle([relay] { relay->Close(); });
}

}  // namespace nsctl::fake
