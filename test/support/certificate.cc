#include "support/certificate.h"

#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>
#include <stdexcept>

namespace nsctl::test {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

void RequireSsl(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL could not make a certificate");
}

void AddExtension(X509* certificate, int id, const char* value) {
  const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, nullptr, id, value),
                                        X509_EXTENSION_free);
  RequireSsl(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
}

template <typename Write>
std::string ToPem(Write write) {
  const Owned<BIO> memory(BIO_new(BIO_s_mem()), BIO_free_all);
  RequireSsl(memory && write(memory.get()) == 1);
  char* data = nullptr;
  const auto size = BIO_get_mem_data(memory.get(), &data);
  return std::string(data, size);
}

}  // namespace

KeyPair MakeLoopbackKeyPair() {
  constexpr long kDay = 24L * 60 * 60;
  const Owned<EVP_PKEY> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const Owned<X509> owner(X509_new(), X509_free);
  X509* certificate = owner.get();
  RequireSsl(key && owner);

  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -kDay);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 30 * kDay);
  X509_set_pubkey(certificate, key.get());
  X509_NAME* name = X509_NAME_new();
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("localhost"), -1, -1, 0);
  X509_set_subject_name(certificate, name);
  X509_set_issuer_name(certificate, name);
  X509_NAME_free(name);
  AddExtension(certificate, NID_basic_constraints, "critical,CA:TRUE");
  AddExtension(certificate, NID_subject_alt_name, "DNS:localhost,IP:127.0.0.1");
  RequireSsl(X509_sign(certificate, key.get(), EVP_sha256()) > 0);

  return {ToPem([&](BIO* out) { return PEM_write_bio_X509(out, certificate); }),
          ToPem([&](BIO* out) {
            return PEM_write_bio_PrivateKey_traditional(out, key.get(), nullptr, nullptr, 0,
                                                        nullptr, nullptr);
          })};
}

}  // namespace nsctl::test
