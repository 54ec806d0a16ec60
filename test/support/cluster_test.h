// The GoogleTest fixture for tests on a real kube-apiserver.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <string_view>

#include "support/admin_client.h"
#include "support/control_plane.h"
#include "support/leaks.h"
#include "support/objects.h"

namespace nsctl::test {

// Call it from SetUp, and return if the test is then skipped or has failed. A missing control
// plane is a loud skip, or a failure under NSCTL_REQUIRE_CLUSTER=1.
inline void RequireControlPlane() {
  const auto reason = ControlPlane::WhyUnavailable();
  if (!reason) return;
  const char* required = std::getenv("NSCTL_REQUIRE_CLUSTER");
  if (required != nullptr && std::string_view(required) == "1") {
    FAIL() << "NSCTL_REQUIRE_CLUSTER is set, but " << *reason;
  }
  std::cerr << "*** NOT TESTED on a real apiserver: " << *reason << " ***\n";
  GTEST_SKIP() << *reason;
}

// The program's one control plane, with auditing on. It starts on first use.
inline ControlPlane& SharedControlPlane() {
  static ControlPlane plane({.audit = true});
  return plane;
}

// Cases share the control plane, so each uses names of its own and removes what would disturb
// the others, such as a dead APIService or a webhook.
class ClusterTest : public testing::Test {
 protected:
  void SetUp() override { RequireControlPlane(); }

  static ControlPlane& plane() { return SharedControlPlane(); }
  static AdminClient& admin() { return plane().admin(); }

  // "stem-1", "stem-2": never the same twice in one program.
  static std::string UniqueName(std::string_view stem) {
    static int count = 0;
    return std::string(stem) + "-" + std::to_string(++count);
  }

  // Creates an empty namespace with a unique name, and returns the name.
  static std::string NewNamespace(std::string_view stem = "test") {
    std::string name = UniqueName(stem);
    admin().Create(Namespace(name));
    return name;
  }
};

}  // namespace nsctl::test
