#include <fmt/format.h>

#include "base/yaml_documents.h"
#include "base/yaml_file.h"
#include "connect/helpers.h"
#include "nsctl/text.h"

namespace nsctl::test {
namespace {

std::string YamlError(const std::string& content) {
  return std::string(text::ParseYaml(content, "f").status().message());
}

std::string Repeated(const std::string& text, std::size_t count) {
  std::string repeated;
  while (count-- > 0) repeated += text;
  return repeated;
}

TEST(Yaml, DepthIsLimitedInEveryStyle) {
  EXPECT_EQ(YamlError(Repeated("[", 64) + Repeated("]", 64)), "");
  for (const std::string& content :
       {Repeated("[", 65) + Repeated("]", 65), Repeated("{", 100'000), Repeated("- ", 1'000'000),
        "a: &a " + Repeated("[", 40) + Repeated("]", 40) + "\nb: " + Repeated("[", 40) + "*a" +
            Repeated("]", 40)}) {
    EXPECT_THAT(YamlError(content), HasSubstr("nested deeper than the limit of 64"));
  }
}

TEST(Yaml, AFloodOfBracketsIsRefusedBeforeItIsTokenised) {
  EXPECT_EQ(YamlError(Repeated("{", 1'000'000)), "f:1: more values than the limit of 200000");
}

TEST(Yaml, AStreamBecomesJsonThatKeepsItsLines) {
  const auto documents =
      text::ParseYamlDocuments("---\n---\na: yes\nitems:\n- 1\n- {b: '2'}\n", "f").value();
  ASSERT_EQ(documents.size(), 2);
  EXPECT_EQ(documents[0].json, "null");
  EXPECT_EQ(documents[1].json, R"({"a":true,"items":[1,{"b":"2"}]})");
  EXPECT_EQ(documents[1].line_of(""), 3);
  EXPECT_EQ(documents[1].line_of("/items/1/b"), 6);
  EXPECT_EQ(documents[1].line_of("/items/1/absent/0"), 6);
  EXPECT_EQ(documents[1].line_of("/items/9"), 5);
}

TEST(Text, IsUtf8WithoutItsMarkAndWithinItsLimit) {
  const TempDir directory;
  const auto read = [&](const std::string& bytes) {
    return text::ReadText(directory.Write("names", bytes), 1024);
  };
  EXPECT_EQ(read("\xef\xbb\xbfshop é\n").value(), "shop é\n");
  EXPECT_THAT(read("\xff\xfes").status().ToString(), HasSubstr("names: not UTF-8"));
  EXPECT_THAT(read(std::string(1025, 'a')).status().ToString(), HasSubstr("limit of 1 KiB"));
}

TEST(Yaml, AliasesCountAsWhatTheyExpandTo) {
  std::string doubling = "a0: &a0 []\n";
  for (int i = 1; i < 40; ++i) doubling += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(YamlError(doubling), HasSubstr("more values than the limit"));
  EXPECT_THAT(YamlError("- &a " + Repeated("x", 10'000) + Repeated("\n- *a", 500)),
              HasSubstr("aliases expand past"));
  EXPECT_THAT(YamlError("&a [*a]"), HasSubstr("inside its own anchor"));
}

TEST(Yaml, AFileIsLimitedInSize) {
  const TempDir directory;
  const auto path = directory.Write("big", std::string(text::kMaxYamlBytes + 1, '#'));
  EXPECT_THAT(text::ReadYamlFile(path).status().ToString(), HasSubstr("limit of 4096 KiB"));
  EXPECT_THAT(text::ReadYamlFile(directory.path()).status().ToString(), HasSubstr("directory"));
}

TEST(Yaml, AmbiguityIsRefusedWithItsLine) {
  EXPECT_EQ(YamlError("a: 1\r\na: 2"), "f:2: key \"a\" is given twice");
  EXPECT_EQ(YamlError("a: 1\n---\nb: 2"), "f:3: more than one YAML document");
  EXPECT_EQ(YamlError("a: 1\n---\n---\n# none\n---\nb: 2"), "f:6: more than one YAML document");
  EXPECT_EQ(YamlError("a: 1\n...\n...\nb: 2"), "f:4: more than one YAML document");
  EXPECT_EQ(YamlError("{a: 1}\n, b: 2"), "f:2: not valid YAML: unexpected text");
  EXPECT_EQ(YamlError("a: 1\n---\n---\n"), "");
  EXPECT_EQ(YamlError("a: 1\n<<: 2"), "f:2: \"<<\" can merge only mappings");
  EXPECT_THAT(YamlError("a:\n\xc2\xa0 b: 1"), HasSubstr("f:2: a key holds a no-break space"));
  EXPECT_EQ(YamlError("[a]: 1"), "f:1: a key must be text");
  EXPECT_EQ(YamlError("a: \"\\q\""), "f:1: not valid YAML: unknown escape character");
}

}  // namespace
}  // namespace nsctl::test
