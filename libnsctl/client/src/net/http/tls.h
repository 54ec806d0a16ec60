// What to trust, and who to be, in a TLS session.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace nsctl::http {

using TlsContext = std::shared_ptr<SSL_CTX>;

struct TlsOptions {
  // Empty means the system's trust store.
  std::string_view authority_pem;
  std::string_view certificate_pem;
  std::string_view key_pem;
  bool verify = true;
};

absl::StatusOr<TlsContext> MakeTlsContext(const TlsOptions& options);

// A session that demands a certificate for `name`, a host name or an IP address.
// The caller owns it. Null if OpenSSL refuses the name.
SSL* NewTlsSession(const TlsContext& context, const std::string& name);

// One of OpenSSL's X509_V_ERR codes in words, with the cure where that is not plain.
std::string ExplainRefusal(long verdict);

}  // namespace nsctl::http
