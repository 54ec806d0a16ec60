#include "policy/object_counts.h"

#include <gtest/gtest.h>

namespace nsctl::policy {
namespace {

TEST(IsWaiting, AMarkedObjectWithNothingToWaitForIsDeletedAgain) {
  for (const bool test_cluster : {false, true}) {
    EXPECT_FALSE(IsWaiting({.terminating = true}, test_cluster));
    EXPECT_TRUE(IsWaiting({.terminating = true, .finalizers = {"example.com/hold"}}, test_cluster));
  }
  EXPECT_TRUE(IsWaiting({.terminating = true, .in_grace_period = true}, /*test_cluster=*/false));
}

}  // namespace
}  // namespace nsctl::policy
