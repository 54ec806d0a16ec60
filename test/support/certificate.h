// Throw-away keys for servers on loopback.
#pragma once

#include <string>

namespace nsctl::test {

struct KeyPair {
  // Self-signed, so it is also the authority to trust.
  std::string certificate_pem;
  std::string key_pem;
};

// Valid for "localhost" and 127.0.0.1.
KeyPair MakeLoopbackKeyPair();

}  // namespace nsctl::test
