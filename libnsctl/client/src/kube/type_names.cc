#include "kube/type_names.h"

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>

#include "absl/strings/ascii.h"

namespace nsctl::kube {
namespace {

// The ways in which what follows the first dot can mean a type's group, best first.
enum class GroupFit { kVersionAndGroup, kWhole, kPrefix };

std::optional<GroupFit> FitOfGroup(const ResourceType& type, std::string_view qualifier) {
  if (qualifier.empty() || qualifier == type.group) return GroupFit::kWhole;
  const auto is_served = [&](const std::string& version) {
    return qualifier == version + "." + type.group;
  };
  if (is_served(type.version) || std::ranges::any_of(type.other_versions, is_served)) {
    return GroupFit::kVersionAndGroup;
  }
  if (type.group.starts_with(qualifier)) return GroupFit::kPrefix;
  return std::nullopt;
}

// The ways in which a word can mean a type, best first.
enum class WordFit { kResource, kShortName, kKind };

std::optional<WordFit> FitOfWord(const ResourceType& type, std::string_view word) {
  if (word == type.resource || word == type.singular) return WordFit::kResource;
  if (std::ranges::find(type.short_names, word) != type.short_names.end()) {
    return WordFit::kShortName;
  }
  if (word == absl::AsciiStrToLower(type.kind)) return WordFit::kKind;
  return std::nullopt;
}

}  // namespace

std::vector<TypeRef> ResolveTypeName(const Discovered& discovered, std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(std::string(name));
  const std::size_t dot = lower.find('.');
  const std::string word = lower.substr(0, dot);
  const std::string qualifier = dot == std::string::npos ? "" : lower.substr(dot + 1);
  std::vector<TypeRef> found;
  if (word.empty()) return found;
  std::optional<std::tuple<GroupFit, WordFit, std::ptrdiff_t>> best;
  for (const auto& [full_name, type] : discovered.types) {
    if (word == "*" && !qualifier.empty() && type->group == qualifier) found.push_back(type);
    const auto word_fit = FitOfWord(*type, word);
    const auto group_fit = word_fit ? FitOfGroup(*type, qualifier) : std::nullopt;
    if (!word_fit || !group_fit) continue;
    const std::tuple rank(
        *group_fit, *word_fit,
        std::ranges::find(discovered.groups, type->group) - discovered.groups.begin());
    if (best && *best <= rank) continue;
    best = rank;
    found = {type};
  }
  return found;
}

}  // namespace nsctl::kube
