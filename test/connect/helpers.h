// Small things that the connection tests share.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <optional>
#include <string>

#include "connect/scripted_server.h"
#include "support/admin_client.h"
#include "support/files.h"

namespace nsctl::test {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

inline Reply GetOnce(const ClusterConfig& cluster) {
  return AdminClient(cluster).Send({.target = "/"});
}

inline ClusterConfig Trusting(const ScriptedServer& server, const KeyPair& keys) {
  return {.server = server.Url("https"), .certificate_authority_pem = keys.certificate_pem};
}

// Sets a variable, or with null removes it, for as long as this lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    Set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { Set(old_ ? old_->c_str() : nullptr); }

 private:
  void Set(const char* value) { value == nullptr ? unsetenv(name_) : setenv(name_, value, 1); }

  const char* name_;
  std::optional<std::string> old_;
};

}  // namespace nsctl::test
