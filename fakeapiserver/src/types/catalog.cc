#include "types/catalog.h"

#include <algorithm>
#include <charconv>
#include <tuple>

namespace nsctl::fake {
namespace {

// Greater is preferred: v2, v1, v1beta2, v1beta1, v1alpha1.
std::tuple<int, int, int> VersionRank(std::string_view version) {
  const auto number_at = [&](std::size_t offset) {
    int number = 0;
    if (offset < version.size()) {
      std::from_chars(version.data() + offset, version.data() + version.size(), number);
    }
    return number;
  };
  const int stability = version.find("alpha") != std::string_view::npos  ? 0
                        : version.find("beta") != std::string_view::npos ? 1
                                                                         : 2;
  return {stability, number_at(1), number_at(version.find_last_not_of("0123456789") + 1)};
}

}  // namespace

std::string GroupVersion(std::string_view group, std::string_view version) {
  return group.empty() ? std::string(version) : std::string(group).append("/").append(version);
}

std::string ResourceName(std::string_view group, std::string_view plural) {
  return group.empty() ? std::string(plural) : std::string(plural).append(".").append(group);
}

bool Type::Allows(Verb verb) const {
  if (create_only) return verb == Verb::kCreate;
  return verb != Verb::kDeleteCollection || delete_collection;
}

bool Catalog::Version::listed() const {
  return remote || std::any_of(types.begin(), types.end(),
                               [](const auto& entry) { return entry.second->listed; });
}

void Catalog::Add(Type type) {
  ever_served_.insert(type.resource());
  TypePtr& slot = groups_[type.group][type.version].types[type.plural];
  slot = std::make_shared<const Type>(std::move(type));
  aggregated_documents_.clear();
}

void Catalog::Remove(const Type& type) {
  Version& version = groups_[type.group][type.version];
  version.types.erase(type.plural);
  if (version.types.empty() && !version.remote) RemoveVersion(type.group, type.version);
  aggregated_documents_.clear();
}

void Catalog::SetRemote(const std::string& group, const std::string& version, bool down) {
  Version& entry = groups_[group][version];
  entry.remote = true;
  entry.down = down;
  aggregated_documents_.clear();
}

void Catalog::RemoveVersion(const std::string& group, const std::string& version) {
  groups_[group].erase(version);
  if (groups_[group].empty()) groups_.erase(group);
  aggregated_documents_.clear();
}

const Catalog::Version* Catalog::FindVersion(std::string_view group,
                                             std::string_view version) const {
  const auto versions = groups_.find(group);
  if (versions == groups_.end()) return nullptr;
  const auto found = versions->second.find(version);
  return found != versions->second.end() ? &found->second : nullptr;
}

std::vector<std::string> Catalog::VersionsOf(std::string_view group) const {
  std::vector<std::string> names;
  if (const auto versions = groups_.find(group); versions != groups_.end()) {
    for (const auto& [name, version] : versions->second) names.push_back(name);
  }
  std::sort(names.begin(), names.end(), [](const std::string& a, const std::string& b) {
    return VersionRank(a) > VersionRank(b);
  });
  return names;
}

std::vector<TypePtr> Catalog::Find(std::string_view resource) const {
  const std::size_t dot = resource.find('.');
  const std::string_view group = dot == std::string_view::npos ? "" : resource.substr(dot + 1);
  std::vector<TypePtr> found;
  for (const std::string& version : VersionsOf(group)) {
    const auto& types = FindVersion(group, version)->types;
    const auto type = types.find(resource.substr(0, dot));
    if (type != types.end()) found.push_back(type->second);
  }
  return found;
}

}  // namespace nsctl::fake
