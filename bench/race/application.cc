#include "race/application.h"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <functional>
#include <set>
#include <stdexcept>
#include <thread>

#include "fmt/format.h"

namespace nsctl::bench {
namespace {

constexpr int kWebReplicas = 2;

bool HasNumber(const boost::json::value& object, std::string_view pointer, int number) {
  boost::system::error_code error;
  const boost::json::value* found = object.find_pointer(pointer, error);
  return found != nullptr && *found == number;
}

}  // namespace

std::vector<test::Object> Application(const std::string& ns, bool has_claim) {
  const test::Object volume =
      test::MakeObject("v1", "PersistentVolume", "persistentvolumes", "", ns)
          .With("/spec", boost::json::parse(R"({"capacity": {"storage": "1Gi"},
              "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/never-mounted"}})"))
          .With("/spec/claimRef", {{"namespace", ns}, {"name", "data"}});
  std::vector<test::Object> objects = {
      test::ConfigMap(ns, "settings", 1024),
      test::Secret(ns, "token"),
      test::HeadlessService(ns, "web").With("/spec/selector/app", "web"),
      test::Deployment(ns, "web").With("/spec/replicas", kWebReplicas),
      test::Deployment(ns, "database"),
  };
  if (!has_claim) return objects;
  objects.back() = objects.back().With(
      "/spec/template/spec/volumes",
      boost::json::parse(R"([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])"));
  objects.insert(objects.begin(),
                 {volume, test::PersistentVolumeClaim(ns, "data").With("/spec/volumeName", ns)});
  return objects;
}

void AwaitApplications(test::ControlPlane& plane, StandInNode& node,
                       const std::vector<std::string>& namespaces, bool have_claims) {
  const std::set<std::string> wanted(namespaces.begin(), namespaces.end());
  const auto await = [&](const std::string& collection, const std::string& name,
                         const std::function<bool(const boost::json::value&)>& is_up) {
    const auto up_everywhere = [&] {
      node.Check();
      const boost::json::value list =
          plane.admin().Get(collection + "?fieldSelector=metadata.name%3D" + name);
      const auto up = std::ranges::count_if(list.at("items").as_array(), [&](const auto& item) {
        return wanted.contains(StringAt(item, "/metadata/namespace")) && is_up(item);
      });
      if (up == std::ssize(wanted)) return true;
      // These lists are not cheap.
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
      return false;
    };
    // The manager's controllers send 20 requests a second each.
    if (!test::WaitFor(up_everywhere, test::kPatience + std::chrono::seconds(3) * wanted.size()))
      throw std::runtime_error(fmt::format("\"{}\" in {} never came up", name, collection));
  };
  await("/apis/apps/v1/deployments", "web", [](const boost::json::value& deployment) {
    return HasNumber(deployment, "/status/availableReplicas", kWebReplicas);
  });
  await("/apis/apps/v1/deployments", "database", [](const boost::json::value& deployment) {
    return HasNumber(deployment, "/status/availableReplicas", 1);
  });
  if (have_claims) {
    await("/api/v1/persistentvolumeclaims", "data", [](const boost::json::value& claim) {
      return StringAt(claim, "/status/phase") == "Bound";
    });
  }
  // Each control plane has a new authority, which its manager then publishes in every namespace.
  const std::string authority = plane.Config(test::Account::kAdmin).certificate_authority_pem;
  await("/api/v1/configmaps", "kube-root-ca.crt", [&](const boost::json::value& config_map) {
    return StringAt(config_map, "/data/ca.crt") == authority;
  });
}

}  // namespace nsctl::bench
