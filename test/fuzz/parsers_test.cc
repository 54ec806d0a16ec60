// Feeds the project's own parsers seeded mutations of real replies, split at
// random. NSCTL_FUZZ_ROUNDS lengthens the run; under ASan it also finds overruns.
#include <gmock/gmock.h>

#include <boost/json/parse.hpp>
#include <cstdlib>
#include <random>

#include "absl/strings/str_split.h"
#include "base/time.h"
#include "kube/framing.h"
#include "kube/json_repair.h"
#include "kube/list_reader.h"
#include "nsctl/text.h"

namespace nsctl::kube {
namespace {

constexpr std::string_view kList =
    R"({"kind":"PartialObjectMetadataList","metadata":{"resourceVersion":"7","x":["items"]},)"
    R"("items" : [ {"metadata":{"name":"a\"]}","namespace":"n","finalizers":["f"]}},)"
    R"({"metadata":{"name":"b\\","annotations":{"items":"[{"}},"items":[{}]} ]})";
constexpr std::string_view kEvents =
    "{\"type\":\"ADDED\",\"object\":{\"metadata\":{\"name\":\"a\"}}}\n\r\n"
    "{\"type\":\"DELETED\",\"object\":{\"metadata\":{\"name\":\"b\",\"deletionTimestamp\":\"x\"}}}"
    "\n";
constexpr std::string_view kGroups =
    R"({"kind":"APIGroupDiscoveryList","items":[{"metadata":{"name":"apps"},"versions":[)"
    R"({"version":"v1","resources":[{"resource":"sets","scope":"Namespaced","verbs":["delete"]}]}]}]})";

// Calls `check` with mutations of `sample`, and names the seed of one that fails.
void Fuzz(std::string_view sample,
          const std::function<void(const std::string&, std::mt19937&)>& check) {
  constexpr std::string_view kSyntax = "{}[]\",:\\\n 0-.e";
  const char* const rounds = std::getenv("NSCTL_FUZZ_ROUNDS");
  for (int seed = 0, end = rounds != nullptr ? std::stoi(rounds) : 3000; seed < end; ++seed) {
    std::mt19937 random(seed);
    std::string text(sample);
    for (auto edits = random() % 4; edits > 0 && !text.empty(); --edits) {
      const std::size_t at = random() % text.size();
      switch (random() % 5) {
        case 0:
          text[at] = static_cast<char>(random());
          break;
        case 1:
          text.insert(at, 1, kSyntax[random() % kSyntax.size()]);
          break;
        case 2:
          text.erase(at, 1 + random() % 8);
          break;
        case 3:
          text.insert(at, text.substr(random() % text.size(), random() % 60));
          break;
        default:
          text.resize(at);
      }
    }
    check(text, random);
    ASSERT_FALSE(testing::Test::HasFailure()) << "seed " << seed << ": " << text::Printable(text);
  }
}

// The apiserver too emits bytes that are not UTF-8.
boost::json::value ParseAsGoDoes(std::string_view text, boost::system::error_code& error) {
  boost::json::parse_options options;
  options.allow_invalid_utf8 = true;
  return boost::json::parse(text, error, {}, options);
}

absl::Status FeedInPieces(LineSplitter& splitter, std::string_view text, std::mt19937& random,
                          const FrameSink& sink) {
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, 1 + random() % 24);
    if (auto status = splitter.Feed(piece, sink); !status.ok()) return status;
    text.remove_prefix(piece.size());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::size_t> CountItems(std::string_view text, std::mt19937& random) {
  std::size_t items = 0;
  ListReader reader([&](const ObjectMeta&, std::string_view) { ++items; });
  const std::size_t cut = random() % (text.size() + 1);
  absl::Status status = reader.Feed(text.substr(0, cut));
  if (status.ok()) status = reader.Feed(text.substr(cut));
  if (status.ok()) status = reader.Finish().status();
  if (!status.ok()) return status;
  return items;
}

TEST(ListFuzz, AnAcceptedListIsValidJsonAndNoItemIsMissed) {
  int accepted = 0;
  Fuzz(kList, [&](const std::string& text, std::mt19937& random) {
    const auto items = CountItems(text, random);
    if (text == kList) {
      EXPECT_EQ(items.value_or(0), 2);
    }
    if (!items.ok()) return;
    ++accepted;
    boost::system::error_code error;
    const auto whole = ParseAsGoDoes(text, error);
    ASSERT_FALSE(error);
    const auto* expected = whole.find_pointer("/items", error);
    EXPECT_GE(*items,
              expected != nullptr && expected->is_array() ? expected->get_array().size() : 0);
  });
  EXPECT_GT(accepted, 0);
}

TEST(ListFuzz, WhatIsNotAWholeListNeverReadsAsEmpty) {
  std::mt19937 random(1);
  for (std::size_t size = 0; size < kList.size(); ++size) {
    EXPECT_FALSE(CountItems(kList.substr(0, size), random).ok()) << size;
  }
  for (const char* text :
       {"{}", "[]", "null", "<html>", R"({"kind":"Status","status":"Success"})",
        R"({"kind":"PodList","items":{}})", R"({"kind":"PodList","\u0069tems":[{}]})",
        R"({"kind":"PodList","items":1e999})", R"({"kind":"PodList","items":[7]})",
        R"({"kind":"PodList","items":[,]})", R"({"kind":"PodList","items":[]}])",
        R"({"kind":"PodList","items":[],"items":[{}]})",
        R"({"kind":"PodList","items":[],"\u0069tems":[{}]})",
        R"({"kind":"PodList","items":[{"metadata":{"name":"a"}},]})",
        R"({"kind":"PodList","items":[],"metadata":{"continue":7}})"}) {
    EXPECT_FALSE(CountItems(text, random).ok()) << text;
  }
  EXPECT_EQ(CountItems(R"({"kind":"PodList","items":null})", random).value_or(1), 0);
}

TEST(ListFuzz, OversizedRepliesAreRefused) {
  const FrameSink ignore = [](std::string_view) { return absl::OkStatus(); };
  const std::string huge = R"({"items":[{"a":")" + std::string(kMaxObjectBytes, 'x');
  EXPECT_THAT(ListReader(nullptr).Feed(huge).ToString(), testing::HasSubstr("16 MiB"));
  EXPECT_THAT(LineSplitter().Feed(huge, ignore).ToString(), testing::HasSubstr("16 MiB"));
}

TEST(WatchFuzz, FramingDoesNotDependOnWhereTheStreamIsSplit) {
  Fuzz(kEvents, [](const std::string& text, std::mt19937& random) {
    std::vector<std::string> expected =
        absl::StrSplit(text.substr(0, text.rfind('\n') + 1), '\n', absl::SkipWhitespace());
    std::vector<std::string> lines;
    LineSplitter splitter;
    const auto status = FeedInPieces(splitter, text, random, [&](std::string_view line) {
      boost::system::error_code error;
      ParseAsGoDoes(lines.emplace_back(line), error);
      EXPECT_FALSE(error && Reader().Event(line).ok());
      return absl::OkStatus();
    });
    EXPECT_TRUE(status.ok());
    EXPECT_EQ(lines, expected);
  });
}

TEST(DiscoveryFuzz, OnlyValidJsonIsAccepted) {
  Fuzz(kGroups, [](const std::string& text, std::mt19937&) {
    boost::system::error_code error;
    ParseAsGoDoes(text, error);
    const auto groups = Reader().Groups(text);
    EXPECT_FALSE(error && groups.ok());
    if (text == kGroups) {
      EXPECT_EQ(groups->at(0).deletable.at(0).Name(), "sets.apps");
    }
  });
}

TEST(RepairFuzz, WhatGoAcceptsIsReadAfterRepair) {
  int accepted = 0;
  Fuzz("{\"a\":[1e5,18446744073709552000,\"\xe2\x82\\\"\\ud83d\\ude00\"],\"managedFields\":[{}]}",
       [&](const std::string& text, std::mt19937&) {
         const std::string repaired = RepairJson(text, ManagedFields::kDrop);
         boost::system::error_code error;
         ParseAsGoDoes(text, error);
         if (error) return;
         ++accepted;
         boost::json::parse(repaired, error);
         EXPECT_FALSE(error) << repaired;
       });
  EXPECT_GT(accepted, 0);
}

TEST(SelectorFuzz, WhatIsAcceptedCanBeEvaluatedAndAnErrorIsPrintable) {
  Fuzz("a in (b,),!c,x.io/d!=e,f>1", [](const std::string& text, std::mt19937&) {
    const auto selector = LabelSelector::Parse(text);
    const std::string error(selector.status().message());
    EXPECT_EQ(error, text::Printable(error));
    if (!selector.ok() || !text.starts_with("a in (b,)")) return;
    EXPECT_FALSE(selector->Matches({{"a", "z"}}));
  });
}

TEST(DurationFuzz, WhatIsAcceptedIsInRangeAndReadsBack) {
  Fuzz("1h20m3.5s250ms", [](const std::string& text, std::mt19937&) {
    const auto duration = text::ParseDuration(text);
    if (!duration.ok()) return;
    EXPECT_GE(*duration, Duration::zero());
    EXPECT_EQ(text::ParseDuration(text::FormatDuration(*duration)).value_or(Duration(-1)),
              *duration);
  });
}

}  // namespace
}  // namespace nsctl::kube
