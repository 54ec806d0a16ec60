#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <string_view>

#include "cli/nsctl_program.h"

namespace nsctl::test {

// Make it a test's last step: without promtool the test is skipped loudly, or
// fails under NSCTL_REQUIRE_CLUSTER=1.
inline void ExpectPromtoolAccepts(Words arguments, const std::string& input = {}) {
  const auto promtool = FindTool("promtool");
  if (!promtool) {
    const char* required = std::getenv("NSCTL_REQUIRE_CLUSTER");
    ASSERT_FALSE(required != nullptr && std::string_view(required) == "1")
        << "promtool is in neither KUBEBUILDER_ASSETS nor PATH";
    std::cerr << "*** NOT TESTED: promtool is in neither KUBEBUILDER_ASSETS nor PATH ***\n";
    GTEST_SKIP();
  }
  arguments.insert(arguments.begin(), promtool->string());
  const CommandResult result = RunCommand(arguments, {.input = input});
  EXPECT_EQ(result.exit_code, 0) << result.out << result.err;
}

}  // namespace nsctl::test
