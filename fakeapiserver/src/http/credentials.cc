#include "http/credentials.h"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <memory>

#include "absl/strings/escaping.h"

namespace nsctl::fake {
namespace {

template <typename T>
using SslPtr = std::unique_ptr<T, void (*)(T*)>;

bool Extend(X509* certificate, int id, const char* value) {
  const SslPtr<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, nullptr, id, value),
                                         X509_EXTENSION_free);
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

bool SelfSign(X509* certificate, EVP_PKEY* key) {
  constexpr long kSecondsPerDay = 24L * 3600;
  const SslPtr<X509_NAME> name(X509_NAME_new(), X509_NAME_free);
  return name && X509_set_version(certificate, X509_VERSION_3) == 1 &&
         ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) == 1 &&
         X509_gmtime_adj(X509_getm_notBefore(certificate), -kSecondsPerDay) != nullptr &&
         X509_gmtime_adj(X509_getm_notAfter(certificate), 365 * kSecondsPerDay) != nullptr &&
         X509_NAME_add_entry_by_txt(name.get(), "CN", MBSTRING_ASC,
                                    reinterpret_cast<const unsigned char*>("fakeapiserver"), -1, -1,
                                    0) == 1 &&
         X509_set_subject_name(certificate, name.get()) == 1 &&
         X509_set_issuer_name(certificate, name.get()) == 1 &&
         X509_set_pubkey(certificate, key) == 1 &&
         Extend(certificate, NID_basic_constraints, "critical,CA:TRUE") &&
         Extend(certificate, NID_subject_alt_name, "IP:127.0.0.1,DNS:localhost") &&
         X509_sign(certificate, key, EVP_sha256()) > 0;
}

std::string Drain(BIO* memory) {
  std::string text(BIO_ctrl_pending(memory), '\0');
  BIO_read(memory, text.data(), static_cast<int>(text.size()));
  return text;
}

}  // namespace

absl::StatusOr<Credentials> MakeCredentials() {
  const SslPtr<EVP_PKEY> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const SslPtr<X509> certificate(X509_new(), X509_free);
  const SslPtr<BIO> certificate_pem(BIO_new(BIO_s_mem()), BIO_free_all);
  const SslPtr<BIO> key_pem(BIO_new(BIO_s_mem()), BIO_free_all);
  std::string secret(16, '\0');
  if (!key || !certificate || !certificate_pem || !key_pem ||
      !SelfSign(certificate.get(), key.get()) ||
      PEM_write_bio_X509(certificate_pem.get(), certificate.get()) != 1 ||
      PEM_write_bio_PrivateKey(key_pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) !=
          1 ||
      RAND_bytes(reinterpret_cast<unsigned char*>(secret.data()),
                 static_cast<int>(secret.size())) != 1) {
    return absl::InternalError("OpenSSL could not make a certificate");
  }
  return Credentials{Drain(certificate_pem.get()), Drain(key_pem.get()),
                     absl::BytesToHexString(secret)};
}

}  // namespace nsctl::fake
