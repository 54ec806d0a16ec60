#include "tools/cures.h"

#include <fmt/format.h>

#include <boost/json/serialize.hpp>

namespace nsctl::tools {
namespace {

SuggestedCommand CommandToPatch(const kube::ResourceType& type, const Json& object,
                                const std::string& form, const Json& patch) {
  return Kubectl({"patch", "--type=" + form, "--patch=" + boost::json::serialize(patch)},
                 type.resource + "/" + TextAt(object, "/metadata/name"));
}

}  // namespace

SuggestedCommand Kubectl(SuggestedCommand words, const std::string& operand) {
  words.insert(words.begin(), "kubectl");
  if (operand.starts_with('-')) words.emplace_back("--");
  words.push_back(operand);
  return words;
}

// Only this form of kubectl's delete takes a precondition.
SuggestedCommand CommandToDelete(const kube::ResourceType& type, const Json& object) {
  std::string target = type.ObjectPath("", TextAt(object, "/metadata/name"));
  kube::AddQuery(target, "resourceVersion", TextAt(object, "/metadata/resourceVersion"));
  return {"kubectl", "delete", "--raw=" + target};
}

SuggestedCommand CommandToMerge(const kube::ResourceType& type, const Json& object,
                                const Json& spec) {
  const boost::json::object version{
      {"resourceVersion", TextAt(object, "/metadata/resourceVersion")}};
  return CommandToPatch(type, object, "merge",
                        boost::json::object{{"metadata", version}, {"spec", spec}});
}

SuggestedCommand CommandToPrune(const kube::ResourceType& type, const Json& object,
                                const std::string& pointer,
                                const std::function<bool(const Json&)>& dead) {
  const std::span<const Json> entries = ItemsAt(object, pointer);
  if (std::ranges::all_of(entries, dead)) return CommandToDelete(type, object);
  boost::json::array patch;
  patch.push_back(boost::json::object{{"op", "test"},
                                      {"path", "/metadata/resourceVersion"},
                                      {"value", TextAt(object, "/metadata/resourceVersion")}});
  for (std::size_t index = entries.size(); index-- > 0;) {
    if (!dead(entries[index])) continue;
    patch.push_back(
        boost::json::object{{"op", "remove"}, {"path", fmt::format("{}/{}", pointer, index)}});
  }
  return CommandToPatch(type, object, "json", patch);
}

}  // namespace nsctl::tools
