#include <gtest/gtest.h>

#include "base/abbreviate.h"
#include "kube/resource.h"
#include "nsctl/text.h"

namespace nsctl {
namespace {

TEST(Text, ControlCharactersCannotReachATerminal) {
  EXPECT_EQ(text::Printable("a\x1b[2J\nb\xc2\x9b\xff café"), "a\\x1b[2J\\nb\\u009b\\xff café");
  EXPECT_EQ(text::ReadableJson("[6.06E0,-5E-5,1E3,3.0000000000000004E-1,9007199254740993,true]"),
            "[6.06,-0.00005,1000,0.3,9007199254740993,true]");
  EXPECT_EQ(text::ReadableJson(R"(["\"1E3\\",2E0,")"
                               "\x7f\xc2\x9b\xc2"
                               R"(",3E0])"),
            R"(["\"1E3\\",2,"\u007f\u009b)"
            "\xc2"
            R"(",3])");
}

TEST(Text, DurationsTakeDays) {
  using std::chrono::hours;
  EXPECT_EQ(text::ParseDuration("7d").value(), hours(168));
  EXPECT_EQ(text::ParseDuration("1d12h").value(), hours(36));
  EXPECT_EQ(text::ParseDuration("0.5d").value(), hours(12));
  for (const char* bad : {"d", "-1d", "1d-1h", "1d2", "1h1d", "1dd", "366d", "7days"}) {
    EXPECT_FALSE(text::ParseDuration(bad).ok()) << bad;
  }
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
