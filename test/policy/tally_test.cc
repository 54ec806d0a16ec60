#include "policy/tally.h"

#include <gtest/gtest.h>

namespace nsctl::policy {
namespace {

TEST(IsHeld, AMarkedObjectWithNothingToWaitForIsDeletedAgain) {
  for (const bool test_cluster : {false, true}) {
    EXPECT_FALSE(IsHeld({.terminating = true}, test_cluster));
    EXPECT_TRUE(IsHeld({.terminating = true, .finalizers = {"example.com/hold"}}, test_cluster));
  }
  EXPECT_TRUE(IsHeld({.terminating = true, .in_grace_period = true}, /*test_cluster=*/false));
}

}  // namespace
}  // namespace nsctl::policy
