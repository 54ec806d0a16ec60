#include "net/http/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "net/http/url.h"

namespace nsctl::http {
namespace {

template <typename T>
using OpenSslPtr = std::unique_ptr<T, void (*)(T*)>;

OpenSslPtr<BIO> PemSource(std::string_view pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free_all};
}

// Without this OpenSSL would prompt on the terminal.
int NoPassphrase(char*, int, int, void*) { return -1; }

std::vector<OpenSslPtr<X509>> ReadCertificates(std::string_view pem) {
  std::vector<OpenSslPtr<X509>> certificates;
  const auto source = PemSource(pem);
  while (X509* certificate = PEM_read_bio_X509(source.get(), nullptr, NoPassphrase, nullptr)) {
    certificates.emplace_back(certificate, X509_free);
  }
  return certificates;
}

constexpr const char* kTooWeak =
    "; it is too weak to trust, so have it reissued with SHA-256 and an RSA key of 2048 bits or "
    "more, or an elliptic-curve key";

// OpenSSL would settle on the first authority of the right name. While one is being replaced, a
// bundle holds two.
template <typename Certificate>  // OpenSSL 4 made it const.
int IsSignedBy(X509_STORE_CTX*, Certificate* certificate, Certificate* issuer) {
  if (X509_NAME_cmp(X509_get_issuer_name(certificate), X509_get_subject_name(issuer)) != 0)
    return 0;
  ERR_set_mark();
  const int verified = X509_verify(certificate, X509_get0_pubkey(issuer));
  ERR_pop_to_mark();
  return verified == 1 ? 1 : 0;
}

// OpenSSL knows only where the system that built it keeps its authorities, and a static program
// also runs on others.
void TrustTheSystem(SSL_CTX* context) {
  SSL_CTX_set_default_verify_paths(context);
  if (std::getenv(X509_get_default_cert_file_env()) != nullptr) return;
  if (::access(X509_get_default_cert_file(), R_OK) == 0) return;
  for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt",                 // Debian
                             "/etc/pki/tls/certs/ca-bundle.crt",                   // Red Hat
                             "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Red Hat
                             "/etc/ssl/ca-bundle.pem",                             // SUSE
                             "/etc/ssl/cert.pem"}) {                               // Alpine
    if (SSL_CTX_load_verify_file(context, bundle) == 1) return;
  }
}

absl::Status SetTrust(SSL_CTX* context, const TlsOptions& options) {
  if (!options.verify) return absl::OkStatus();
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  // As in Go: any listed certificate is an anchor, and a common name is no host name.
  X509_VERIFY_PARAM* rules = SSL_CTX_get0_param(context);
  X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN);
  X509_VERIFY_PARAM_set_hostflags(
      rules, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  X509_STORE_set_check_issued(SSL_CTX_get_cert_store(context), IsSignedBy);
  if (options.authority_pem.empty()) {
    TrustTheSystem(context);
    return absl::OkStatus();
  }
  const auto authorities = ReadCertificates(options.authority_pem);
  if (authorities.empty()) {
    return absl::InvalidArgumentError("the certificate authority holds no PEM certificate");
  }
  for (const auto& authority : authorities) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get());
  }
  return absl::OkStatus();
}

absl::Status SetIdentity(SSL_CTX* context, const TlsOptions& options) {
  if (options.certificate_pem.empty() != options.key_pem.empty()) {
    return absl::InvalidArgumentError("a client certificate and its key must be given together");
  }
  if (options.certificate_pem.empty()) return absl::OkStatus();
  const auto chain = ReadCertificates(options.certificate_pem);
  if (chain.empty() || SSL_CTX_use_certificate(context, chain.front().get()) != 1) {
    const int reason = ERR_GET_REASON(ERR_peek_last_error());
    const bool weak = reason == SSL_R_EE_KEY_TOO_SMALL || reason == SSL_R_CA_MD_TOO_WEAK;
    return absl::InvalidArgumentError(
        std::string("the client certificate is not a usable PEM certificate") +
        (weak ? kTooWeak : ""));
  }
  for (std::size_t i = 1; i < chain.size(); ++i) SSL_CTX_add1_chain_cert(context, chain[i].get());
  const OpenSslPtr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(PemSource(options.key_pem).get(), nullptr, NoPassphrase, nullptr),
      EVP_PKEY_free);
  if (!key) return absl::InvalidArgumentError("the client key is not an unencrypted PEM key");
  if (SSL_CTX_use_PrivateKey(context, key.get()) != 1 || SSL_CTX_check_private_key(context) != 1) {
    return absl::InvalidArgumentError("the client key does not match the client certificate");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TlsContext> MakeTlsContext(const TlsOptions& options) {
  TlsContext context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context) return absl::InternalError("OpenSSL cannot create a TLS context");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  absl::Status status = SetTrust(context.get(), options);
  status.Update(SetIdentity(context.get(), options));
  // Reading PEM to its end leaves an error in this thread's queue.
  ERR_clear_error();
  if (!status.ok()) return status;
  return context;
}

std::string ExplainRefusal(long verdict) {
  const bool weak = verdict == X509_V_ERR_CA_KEY_TOO_SMALL ||
                    verdict == X509_V_ERR_EE_KEY_TOO_SMALL || verdict == X509_V_ERR_CA_MD_TOO_WEAK;
  return std::string(X509_verify_cert_error_string(verdict)) + (weak ? kTooWeak : "");
}

SSL* NewTlsSession(const TlsContext& context, const std::string& name) {
  OpenSslPtr<SSL> session(SSL_new(context.get()), SSL_free);
  if (!session) return nullptr;
  const std::string host = name.ends_with('.') ? name.substr(0, name.size() - 1) : name;
  const bool named =
      AddressBytes(host).empty()
          ? X509_VERIFY_PARAM_set1_host(SSL_get0_param(session.get()), host.data(), host.size()) ==
                    1 &&
                SSL_set_tlsext_host_name(session.get(), host.c_str()) == 1
          : X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session.get()), host.c_str()) == 1;
  return named && !host.empty() ? session.release() : nullptr;
}

}  // namespace nsctl::http
