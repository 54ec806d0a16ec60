#include "kube/resource.h"

#include "nsctl/text.h"

namespace nsctl::kube {

using text::PercentEncode;

std::string ResourceType::Name() const { return group.empty() ? resource : resource + "." + group; }

std::string ResourceType::CollectionPath(std::string_view ns) const {
  std::string path = group.empty() ? "/api/" : "/apis/" + PercentEncode(group) + "/";
  path += PercentEncode(version);
  if (!ns.empty()) path += "/namespaces/" + PercentEncode(ns);
  return path + "/" + PercentEncode(resource);
}

std::string ResourceType::ObjectPath(std::string_view ns, std::string_view name) const {
  return CollectionPath(ns) + "/" + PercentEncode(name);
}

std::string NamespacePath(std::string_view name) {
  return std::string(kNamespacesPath) + "/" + PercentEncode(name);
}

void AddQuery(std::string& target, std::string_view key, std::string_view value) {
  if (value.empty()) return;
  target += target.find('?') == std::string::npos ? '?' : '&';
  target.append(key).append("=").append(PercentEncode(value));
}

}  // namespace nsctl::kube
