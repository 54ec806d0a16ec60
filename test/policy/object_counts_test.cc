#include "policy/object_counts.h"

#include <gtest/gtest.h>

namespace nsctl::policy {
namespace {

TEST(IsWaiting, AMarkedObjectWithNothingToWaitForIsDeletedAgain) {
  for (const Haste haste : {Haste::kNone, Haste::kDisposable, Haste::kTestCluster}) {
    EXPECT_FALSE(IsWaiting({.terminating = true}, haste));
    EXPECT_TRUE(IsWaiting({.terminating = true, .finalizers = {"example.com/hold"}}, haste));
  }
}

TEST(IsWaiting, AGracePeriodIsCutOnlyAsFarAsTheUserHasAllowed) {
  const auto waits = [](int seconds, Haste haste) {
    return IsWaiting({.terminating = true, .grace_period = std::chrono::seconds(seconds)}, haste);
  };
  EXPECT_TRUE(waits(30, Haste::kNone));
  EXPECT_FALSE(waits(30, Haste::kDisposable));
  EXPECT_TRUE(waits(1, Haste::kDisposable));
  EXPECT_FALSE(waits(1, Haste::kTestCluster));
}

}  // namespace
}  // namespace nsctl::policy
