// Part of the static command only. glibc and OpenSSL load whatever modules the system's files
// name, and a module built for another glibc can crash a static program.
#include <nss.h>
#include <openssl/crypto.h>

namespace {

[[gnu::constructor]] void LoadNoModules() {
  // These two sources are part of glibc itself.
  __nss_configure_lookup("hosts", "files dns");
  __nss_configure_lookup("passwd", "files");
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
}

}  // namespace
