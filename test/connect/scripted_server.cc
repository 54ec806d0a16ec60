#include "connect/scripted_server.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <memory>

namespace nsctl::test {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

std::string PemOf(const std::function<void(BIO*)>& write) {
  const Owned<BIO> memory(BIO_new(BIO_s_mem()), BIO_free_all);
  write(memory.get());
  char* data = nullptr;
  const auto size = BIO_get_mem_data(memory.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

void AddExtension(X509* certificate, int id, const char* value) {
  const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, nullptr, id, value),
                                        X509_EXTENSION_free);
  X509_add_ext(certificate, extension.get(), -1);
}

std::pair<Owned<X509>, Owned<EVP_PKEY>> ReadKeyPair(const KeyPair& keys) {
  const std::string pem = keys.certificate_pem + keys.key_pem;
  const Owned<BIO> source(BIO_new_mem_buf(pem.c_str(), -1), BIO_free_all);
  Owned<X509> certificate(PEM_read_bio_X509(source.get(), nullptr, nullptr, nullptr), X509_free);
  return {std::move(certificate),
          Owned<EVP_PKEY>(PEM_read_bio_PrivateKey(source.get(), nullptr, nullptr, nullptr),
                          EVP_PKEY_free)};
}

}  // namespace

KeyPair MakeKeyPair(const std::string& common_name, const std::string& names,
                    const KeyPairOptions& options) {
  const Owned<EVP_PKEY> key(
      options.rsa_bits > 0 ? EVP_RSA_gen(options.rsa_bits) : EVP_EC_gen("P-256"), EVP_PKEY_free);
  const Owned<X509> owned(X509_new(), X509_free);
  X509* certificate = owned.get();
  X509_set_version(certificate, X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
  X509_set_pubkey(certificate, key.get());
  const Owned<X509_NAME> subject(X509_NAME_new(), X509_NAME_free);
  X509_NAME_add_entry_by_txt(subject.get(), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(common_name.c_str()), -1, -1,
                             0);
  X509_set_subject_name(certificate, subject.get());
  AddExtension(certificate, NID_subject_alt_name, names.c_str());
  if (options.issuer == nullptr) {
    AddExtension(certificate, NID_basic_constraints, "CA:TRUE");
    X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
    X509_sign(certificate, key.get(), EVP_sha256());
  } else {
    const auto [issuer, issuer_key] = ReadKeyPair(*options.issuer);
    X509_set_issuer_name(certificate, X509_get_subject_name(issuer.get()));
    X509_sign(certificate, issuer_key.get(), EVP_sha256());
  }
  return {PemOf([&](BIO* out) { PEM_write_bio_X509(out, certificate); }), PemOf([&](BIO* out) {
            PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

Peer::Peer(int socket) : chain_(BIO_new_socket(socket, BIO_NOCLOSE)) {}

Peer::~Peer() { BIO_free_all(chain_); }

bool Peer::StartTls(const KeyPair& keys) {
  const auto [certificate, key] = ReadKeyPair(keys);
  const Owned<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  // Refusing what is weak is for the client.
  SSL_CTX_set_security_level(context.get(), 0);
  SSL_CTX_use_certificate(context.get(), certificate.get());
  SSL_CTX_use_PrivateKey(context.get(), key.get());
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, [](int, X509_STORE_CTX*) { return 1; });
  chain_ = BIO_push(BIO_new_ssl(context.get(), /*client=*/0), chain_);
  BIO_get_ssl(chain_, &session_);
  return BIO_do_handshake(chain_) == 1;
}

void Peer::OmitCloseNotify() { SSL_set_quiet_shutdown(session_, 1); }

std::string Peer::ClientName() const {
  const X509* certificate = SSL_get0_peer_certificate(session_);
  if (certificate == nullptr) return "";
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const ASN1_STRING* name = X509_NAME_ENTRY_get_data(
      X509_NAME_get_entry(subject, X509_NAME_get_index_by_NID(subject, NID_commonName, -1)));
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(name)),
          static_cast<std::size_t>(ASN1_STRING_length(name))};
}

std::string Peer::RequestedServerName() const {
  const char* name = SSL_get_servername(session_, TLSEXT_NAMETYPE_host_name);
  return name == nullptr ? "" : name;
}

std::string Peer::Read(std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t have = 0, got = 0; have < size; have += got) {
    if (BIO_read_ex(chain_, &bytes[have], size - have, &got) != 1) return "";
  }
  return bytes;
}

std::string Peer::ReadRequest() {
  std::string head;
  while (!head.ends_with("\r\n\r\n")) {
    const std::string byte = Read(1);
    if (byte.empty()) return "";
    head += byte;
  }
  const std::string field = "Content-Length: ";
  const std::size_t at = head.find(field);
  return at == std::string::npos ? head : head + Read(std::stoul(head.substr(at + field.size())));
}

void Peer::Write(const std::string& bytes) {
  BIO_write(chain_, bytes.data(), static_cast<int>(bytes.size()));
}

void Peer::Answer(const std::string& body, int status) {
  Write(fmt::format("HTTP/1.1 {} X\r\nContent-Length: {}\r\n\r\n{}", status, body.size(), body));
}

void Peer::Echo() {
  for (std::string request; !(request = ReadRequest()).empty();) Answer(request);
}

ScriptedServer::ScriptedServer(Script script, bool ipv6)
    : script_(std::move(script)), listener_(socket(ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM, 0)) {
  // OpenSSL's socket BIO writes without MSG_NOSIGNAL.
  std::signal(SIGPIPE, SIG_IGN);
  sockaddr_in v4{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
  auto* address = ipv6 ? reinterpret_cast<sockaddr*>(&v6) : reinterpret_cast<sockaddr*>(&v4);
  socklen_t size = ipv6 ? sizeof v6 : sizeof v4;
  if (bind(listener_, address, size) != 0 || listen(listener_, SOMAXCONN) != 0) return;
  getsockname(listener_, address, &size);
  port_ = ntohs(ipv6 ? v6.sin6_port : v4.sin_port);
  acceptor_ = std::jthread([this] {
    for (int connection = 0; (connection = accept(listener_, nullptr, nullptr)) >= 0;) {
      ++accepted_;
      sockets_.push_back(connection);
      threads_.emplace_back([this, connection] {
        {
          Peer peer(connection);
          script_(peer);
        }
        shutdown(connection, SHUT_RDWR);
        ++closed_;
      });
    }
  });
}

ScriptedServer::~ScriptedServer() {
  shutdown(listener_, SHUT_RDWR);
  if (acceptor_.joinable()) acceptor_.join();
  for (const int connection : sockets_) shutdown(connection, SHUT_RDWR);
  threads_.clear();
  for (const int connection : sockets_) close(connection);
  close(listener_);
}

std::string ScriptedServer::Url(const std::string& scheme) const {
  return fmt::format("{}://127.0.0.1:{}", scheme, port_);
}

ScriptedServer::Script TlsEcho(const KeyPair& keys) {
  return [keys](Peer& peer) {
    if (peer.StartTls(keys)) peer.Echo();
  };
}

}  // namespace nsctl::test
