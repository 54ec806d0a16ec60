#include "net/http/tls_layers.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <new>

#include "absl/strings/str_cat.h"

namespace nsctl::http {
namespace {

Socket& SocketOf(BIO* bio) { return *static_cast<Socket*>(BIO_get_data(bio)); }

int ReportTransfer(BIO* bio, std::size_t moved, int direction) {
  BIO_clear_retry_flags(bio);
  if (moved == 0) BIO_set_flags(bio, BIO_FLAGS_SHOULD_RETRY | direction);
  return moved > 0 ? 1 : 0;
}

// OpenSSL's own socket BIO would raise SIGPIPE in the host.
const BIO_METHOD* SocketMethod() {
  static const BIO_METHOD* const kMethod = [] {
    BIO_METHOD* const method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "nsctl");
    if (method == nullptr) throw std::bad_alloc();
    BIO_meth_set_read_ex(method, [](BIO* bio, char* data, std::size_t size, std::size_t* moved) {
      *moved = SocketOf(bio).Receive({data, size});
      return ReportTransfer(bio, *moved, BIO_FLAGS_READ);
    });
    BIO_meth_set_write_ex(method,
                          [](BIO* bio, const char* data, std::size_t size, std::size_t* moved) {
                            *moved = SocketOf(bio).Send({data, size});
                            return ReportTransfer(bio, *moved, BIO_FLAGS_WRITE);
                          });
    BIO_meth_set_ctrl(
        method, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return method;
  }();
  return kMethod;
}

BIO* NewBio(const BIO_METHOD* method) {
  BIO* const bio = BIO_new(method);
  if (bio == nullptr) throw std::bad_alloc();
  return bio;
}

void FreeLayers(BIO* top) {
  // Ending a session in mid-handshake leaves an error in the queue of a thread that is the host's.
  ERR_set_mark();
  BIO_free_all(top);
  ERR_pop_to_mark();
}

}  // namespace

TlsLayers::TlsLayers(Socket& socket) : top_(NewBio(SocketMethod()), FreeLayers) {
  BIO_set_data(top_.get(), &socket);
  BIO_set_init(top_.get(), 1);
}

absl::Status TlsLayers::Add(const TlsContext& context, const std::string& name) {
  std::unique_ptr<BIO, void (*)(BIO*)> layer(NewBio(BIO_f_ssl()), FreeLayers);
  SSL* const session = NewTlsSession(context, name);
  if (session == nullptr) return absl::FailedPreconditionError("the TLS server name is not valid");
  SSL_set_connect_state(session);
  SSL_set_mode(session, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  // One system call for a record, and not two.
  SSL_set_read_ahead(session, 1);
  // Freeing it must not touch the socket.
  SSL_set_quiet_shutdown(session, 1);
  BIO_set_ssl(layer.get(), session, BIO_CLOSE);
  BIO_push(layer.get(), top_.release());
  top_ = std::move(layer);
  sessions_.push_back(session);
  return absl::OkStatus();
}

absl::StatusOr<bool> TlsLayers::Handshake() {
  ERR_clear_error();
  if (BIO_do_handshake(top_.get()) == 1) return true;
  absl::Status failure = Failure();
  if (failure.ok()) return false;
  const SSL* const session = sessions_.back();
  const auto verdict = SSL_get_verify_result(session);
  if (verdict != X509_V_OK && SSL_get_verify_mode(session) != SSL_VERIFY_NONE) {
    return absl::FailedPreconditionError("its certificate was refused: " + ExplainRefusal(verdict));
  }
  return failure;
}

absl::StatusOr<std::size_t> TlsLayers::Read(std::span<char> space) {
  ERR_clear_error();
  std::size_t moved = 0;
  if (BIO_read_ex(top_.get(), space.data(), space.size(), &moved) == 1) return moved;
  if (absl::Status failure = Failure(); !failure.ok()) return failure;
  return 0;
}

absl::StatusOr<std::size_t> TlsLayers::Write(std::string_view bytes) {
  ERR_clear_error();
  std::size_t moved = 0;
  if (BIO_write_ex(top_.get(), bytes.data(), bytes.size(), &moved) == 1) return moved;
  if (absl::Status failure = Failure(); !failure.ok()) return failure;
  return 0;
}

bool TlsLayers::HasUnreadInput() const {
  return std::ranges::any_of(sessions_, [](const SSL* ssl) { return SSL_has_pending(ssl) == 1; });
}

absl::Status TlsLayers::Failure() const {
  if (const auto code = ERR_get_error(); code != 0) {
    ERR_clear_error();
    if (ERR_GET_REASON(code) == SSL_R_UNEXPECTED_EOF_WHILE_READING) return ConnectionWasCut();
    const char* const reason = ERR_reason_error_string(code);
    return absl::UnavailableError(reason != nullptr ? reason : absl::StrCat("TLS error ", code));
  }
  if (BIO_should_retry(top_.get())) return absl::OkStatus();
  // Only the server's own close_notify shows that nobody cut its reply short.
  if ((SSL_get_shutdown(sessions_.back()) & SSL_RECEIVED_SHUTDOWN) == 0) return ConnectionWasCut();
  return ConnectionWasClosed();
}

}  // namespace nsctl::http
