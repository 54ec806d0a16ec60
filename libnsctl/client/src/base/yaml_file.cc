#include "base/yaml_file.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <map>
#include <new>
#include <set>
#include <sstream>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/file.h"

namespace nsctl::text {
namespace {

constexpr const char* kNoBreakSpace = "\xc2\xa0";

std::size_t MostYamlBytes(YamlDialect dialect) {
  return kMaxYamlBytes * (dialect == YamlDialect::kStream ? 4 : 1);
}

std::size_t MostYamlValues(YamlDialect dialect) {
  return kMaxYamlValues * (dialect == YamlDialect::kStream ? 4 : 1);
}

[[noreturn]] void RefuseYamlValues(const YAML::Mark& mark, YamlDialect dialect) {
  throw YAML::Exception(mark,
                        fmt::format("more values than the limit of {}", MostYamlValues(dialect)));
}

// Measures documents as if their aliases were expanded, without building them.
class YamlLimits final : public YAML::EventHandler {
 public:
  explicit YamlLimits(YamlDialect dialect) : dialect_(dialect) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At some stray tokens the parser reports empty documents for ever.
    if (++documents_ > 1 && mark.pos == document_start_) {
      throw YAML::ParserException(mark, "unexpected text");
    }
    document_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!InExtraDocument()) Add(mark, anchor, {.values = 1});
  }
  void OnScalar(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                const std::string& value) override {
    Add(mark, anchor, {.values = 1, .bytes = value.size()});
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YAML::Exception(mark, "an alias is inside its own anchor");
    Add(mark, YAML::NullAnchor, found->second);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    Enter(mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    Enter(mark, anchor);
  }
  void OnSequenceEnd() override { Leave(); }
  void OnMapEnd() override { Leave(); }

 private:
  struct Extent {
    std::size_t values = 0;
    std::size_t bytes = 0;
    std::size_t depth = 0;
  };
  struct Collection {
    YAML::anchor_t anchor;
    Extent before;
    std::size_t depth = 1;
  };

  bool InExtraDocument() const { return documents_ > 1 && dialect_ != YamlDialect::kStream; }

  void Add(const YAML::Mark& mark, YAML::anchor_t anchor, Extent extent) {
    if (InExtraDocument()) throw YAML::Exception(mark, "more than one YAML document");
    total_.values += extent.values;
    total_.bytes += extent.bytes;
    if (open_.size() + extent.depth > kMaxYamlDepth) {
      throw YAML::Exception(mark, fmt::format("nested deeper than the limit of {}", kMaxYamlDepth));
    }
    if (total_.values > MostYamlValues(dialect_)) RefuseYamlValues(mark, dialect_);
    if (total_.bytes > MostYamlBytes(dialect_)) {
      throw YAML::Exception(mark, fmt::format("aliases expand past the limit of {} KiB",
                                              MostYamlBytes(dialect_) / 1024));
    }
    Record(anchor, extent);
  }

  void Record(YAML::anchor_t anchor, Extent extent) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = extent;
    if (!open_.empty()) open_.back().depth = std::max(open_.back().depth, extent.depth + 1);
  }

  void Enter(const YAML::Mark& mark, YAML::anchor_t anchor) {
    const Extent before = total_;
    Add(mark, YAML::NullAnchor, {.values = 1, .depth = 1});
    open_.push_back({anchor, before});
  }

  void Leave() {
    const Collection done = open_.back();
    open_.pop_back();
    Record(done.anchor,
           {total_.values - done.before.values, total_.bytes - done.before.bytes, done.depth});
  }

  YamlDialect dialect_;
  int documents_ = 0;
  int document_start_ = 0;
  Extent total_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Extent> anchors_;
};

// Refuses repeated keys and resolves merge keys; yaml-cpp does neither.
void NormaliseYaml(YAML::Node node, YamlDialect dialect) {
  if (node.IsSequence()) {
    for (const YAML::Node& item : node) NormaliseYaml(item, dialect);
  }
  if (!node.IsMap()) return;

  std::set<std::string> keys;
  std::vector<YAML::Node> merged;
  for (const auto& entry : node) {
    if (!entry.first.IsScalar()) throw YAML::Exception(entry.first.Mark(), "a key must be text");
    const std::string& key = entry.first.Scalar();
    if (dialect != YamlDialect::kKubectl && key.find(kNoBreakSpace) != std::string::npos) {
      throw YAML::Exception(entry.first.Mark(), "a key holds a no-break space; use plain spaces");
    }
    if (!keys.insert(key).second && dialect != YamlDialect::kStream) {
      throw YAML::Exception(
          entry.first.Mark(),
          fmt::format("key \"{}\" is given twice", absl::Utf8SafeCHexEscape(key.substr(0, 64))));
    }
    NormaliseYaml(entry.second, dialect);
    if (key != "<<") continue;
    if (!entry.second.IsSequence()) {
      merged.push_back(entry.second);
      continue;
    }
    for (const YAML::Node& source : entry.second) merged.push_back(source);
  }
  if (keys.contains("<<")) node.remove("<<");
  for (const YAML::Node& source : merged) {
    if (!source.IsMap()) throw YAML::Exception(source.Mark(), "\"<<\" can merge only mappings");
    for (const auto& entry : source) {
      if (keys.insert(entry.first.Scalar()).second) node.force_insert(entry.first, entry.second);
    }
  }
}

absl::StatusOr<std::vector<YAML::Node>> ParseDocuments(std::string_view content,
                                                       std::string_view name, YamlDialect dialect) {
  const std::string shown = absl::Utf8SafeCHexEscape(std::string(name));
  if (content.size() > MostYamlBytes(dialect)) {
    return absl::InvalidArgumentError(
        fmt::format("{}: larger than the limit of {} KiB", shown, MostYamlBytes(dialect) / 1024));
  }
  try {
    // yaml-cpp 0.7 lets a comment run on over a lone CR, and so would silently drop the keys after
    // it. In UTF-16, which is full of NULs, that byte may be half of another character.
    const char* const lone_cr = content.find('\0') == std::string_view::npos ? "\n" : "\r";
    const std::string clean =
        absl::StrReplaceAll(std::string(content), {{"\r\n", "\n"}, {"\r", lone_cr}});
    // yaml-cpp tokenises a bracketed collection whole before it reports any of it, at some 200
    // bytes for each of these.
    const std::size_t separators =
        std::ranges::count_if(clean, [](char c) { return c == '[' || c == '{' || c == ','; });
    if (separators > MostYamlValues(dialect)) RefuseYamlValues(YAML::Mark(), dialect);
    std::istringstream stream(clean);
    YAML::Parser parser(stream);
    YamlLimits limits(dialect);
    while (parser.HandleNextDocument(limits) && dialect != YamlDialect::kKubectl) continue;
    std::vector<YAML::Node> documents =
        dialect == YamlDialect::kStream ? YAML::LoadAll(clean) : std::vector{YAML::Load(clean)};
    for (const YAML::Node& document : documents) NormaliseYaml(document, dialect);
    return documents;
  } catch (const YAML::Exception& error) {
    // The parser quotes the input after a colon, and that may be part of a secret.
    const bool from_parser = dynamic_cast<const YAML::ParserException*>(&error) != nullptr;
    const std::string cause =
        from_parser
            ? "not valid YAML: " + error.msg.substr(0, error.msg.find(": ")) + OddSpaceHint(content)
            : error.msg;
    return absl::InvalidArgumentError(
        fmt::format("{}:{}: {}", shown, std::max(error.mark.line, 0) + 1, cause));
  } catch (const std::bad_alloc&) {
    return absl::InvalidArgumentError(
        fmt::format("{}: not enough memory to read {} KiB of YAML", shown, content.size() / 1024));
  }
}

}  // namespace

std::string OddSpaceHint(std::string_view content) {
  int number = 0;
  for (const absl::string_view line :
       absl::StrSplit(absl::string_view(content.data(), content.size()), '\n')) {
    ++number;
    const absl::string_view text = line.substr(0, line.find('#'));
    if (absl::StrContains(text, kNoBreakSpace)) {
      return fmt::format("; line {} holds a no-break space, which YAML does not take for a space",
                         number);
    }
    const std::size_t indent = text.find_first_not_of(" \t\r");
    if (indent != absl::string_view::npos && text.find('\t') < indent &&
        !content.starts_with('{')) {
      return fmt::format("; line {} is indented with a tab, and YAML needs spaces", number);
    }
  }
  return "";
}

absl::StatusOr<YAML::Node> ParseYaml(std::string_view content, std::string_view name,
                                     YamlDialect dialect) {
  const absl::StatusOr<std::vector<YAML::Node>> documents = ParseDocuments(content, name, dialect);
  if (!documents.ok()) return documents.status();
  return documents->empty() ? YAML::Node() : documents->front();
}

absl::StatusOr<std::vector<YAML::Node>> ParseYamlStream(std::string_view content,
                                                        std::string_view name) {
  return ParseDocuments(content, name, YamlDialect::kStream);
}

absl::StatusOr<std::vector<YAML::Node>> ReadYamlStream(const std::filesystem::path& path) {
  const absl::StatusOr<std::string> content =
      ReadSmallFile(path, MostYamlBytes(YamlDialect::kStream));
  if (!content.ok()) return content.status();
  return ParseYamlStream(*content, path.string());
}

absl::StatusOr<YAML::Node> ReadYamlFile(const std::filesystem::path& path) {
  const absl::StatusOr<std::string> content = ReadSmallFile(path, kMaxYamlBytes);
  if (!content.ok()) return content.status();
  return ParseYaml(*content, path.string());
}

}  // namespace nsctl::text
