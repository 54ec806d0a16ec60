#include "support/leaks.h"

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

#include "fmt/format.h"

namespace nsctl::test {
namespace {

// The cluster-wide collection of each deletable namespaced type, by the type's name.
using CollectionsByType = std::map<std::string, std::string>;

void AddCollections(AdminClient& admin, const std::string& group, const std::string& version_path,
                    CollectionsByType& collections) {
  const boost::json::value version = admin.Get(version_path);
  for (const boost::json::value& resource : version.at("resources").as_array()) {
    const std::string name = StringAt(resource, "/name");
    const auto allows = [&](const char* verb) {
      const boost::json::array* verbs = resource.at("verbs").if_array();
      return verbs != nullptr && std::ranges::count(*verbs, boost::json::value(verb)) > 0;
    };
    if (name.find('/') == std::string::npos && resource.at("namespaced").as_bool() &&
        allows("list") && allows("delete")) {
      collections.emplace(group.empty() ? name : name + "." + group, version_path + "/" + name);
    }
  }
}

}  // namespace

std::vector<std::string> ObjectsIn(AdminClient& admin, const std::vector<std::string>& namespaces,
                                   const std::vector<std::string>& skipped_groups) {
  CollectionsByType collections;
  AddCollections(admin, "", "/api/v1", collections);
  if (!collections.contains("pods")) throw std::runtime_error("discovery does not list pods");
  const boost::json::value groups = admin.Get("/apis");
  for (const boost::json::value& group : groups.at("groups").as_array()) {
    const std::string name = StringAt(group, "/name");
    if (std::ranges::count(skipped_groups, name) > 0) continue;
    for (const boost::json::value& version : group.at("versions").as_array()) {
      AddCollections(admin, name, "/apis/" + StringAt(version, "/groupVersion"), collections);
    }
  }

  const std::set<std::string> wanted(namespaces.begin(), namespaces.end());
  std::vector<std::string> found;
  const auto collect = [&](const std::string& type, const boost::json::array& items) {
    for (const boost::json::value& item : items) {
      const std::string ns = StringAt(item, "/metadata/namespace");
      if (wanted.contains(ns)) {
        found.push_back(fmt::format("{}/{}/{}", ns, type, StringAt(item, "/metadata/name")));
      }
    }
  };

  // A consistent read can stall for 100 ms, so first find the empty types all at once.
  std::vector<Request> probes;
  for (const auto& [type, collection] : collections) {
    probes.push_back(JsonRequest(Method::kGet, collection + "?limit=1"));
  }
  const std::vector<Reply> replies = admin.MustSendAll(std::move(probes), /*parallel=*/64);
  auto reply = replies.begin();
  for (const auto& [type, collection] : collections) {
    const boost::json::value page = (reply++)->Json();
    if (!StringAt(page, "/metadata/continue").empty()) {
      collect(type, admin.ListMetadata(collection));
    } else if (const boost::json::array* items = page.at("items").if_array()) {
      collect(type, *items);
    }
  }
  return found;
}

}  // namespace nsctl::test
