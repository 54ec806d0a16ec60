#include <gtest/gtest.h>

#include "kube/resource.h"
#include "nsctl/text.h"

namespace nsctl {
namespace {

TEST(Text, ControlCharactersCannotReachATerminal) {
  EXPECT_EQ(text::Printable("a\x1b[2J\nb\xc2\x9b\xff café"), "a\\x1b[2J\\nb\\u009b\\xff café");
}

TEST(Text, AbbreviationCutsBetweenCharacters) { EXPECT_EQ(text::Abbreviate("aéb", 2), "a..."); }

TEST(Text, ANameCannotLeaveItsPathSegment) {
  const kube::ResourceType roles{
      .group = "rbac.authorization.k8s.io", .version = "v1", .resource = "roles"};
  EXPECT_EQ(roles.ObjectPath("..", "a/b?c#d e"),
            "/apis/rbac.authorization.k8s.io/v1/namespaces/%2E%2E/roles/a%2Fb%3Fc%23d%20e");
}

}  // namespace
}  // namespace nsctl
