#include "support/objects.h"

#include <boost/json/parse.hpp>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "fmt/format.h"

namespace nsctl::test {
namespace {

constexpr std::string_view kRbacVersion = "rbac.authorization.k8s.io/v1";
constexpr std::string_view kPodSpec = R"({"containers": [{"name": "main", "image": "pause"}]})";

boost::json::object& AsObject(boost::json::value& value) {
  return value.is_null() ? value.emplace_object() : value.as_object();
}

std::string PluralOf(std::string_view kind) {
  return absl::AsciiStrToLower(std::string(kind)) + "s";
}

Object Workload(std::string_view kind, std::string_view ns, std::string_view name) {
  return MakeObject("apps/v1", kind, PluralOf(kind), ns, name)
      .With("/spec/selector/matchLabels/app", name)
      .With("/spec/template/metadata/labels/app", name)
      .With("/spec/template/spec", boost::json::parse(kPodSpec));
}

Object Binding(std::string_view role_kind, std::string_view ns, std::string_view name,
               std::string_view role, std::string_view subject_kind, std::string_view subject) {
  const std::string kind = fmt::format("{}Binding", role_kind);
  boost::json::array subjects;
  subjects.push_back(boost::json::object{{"kind", subject_kind}, {"name", subject}});
  return MakeObject(kRbacVersion, kind, PluralOf(kind), ns, name)
      .With("/roleRef",
            {{"apiGroup", "rbac.authorization.k8s.io"}, {"kind", role_kind}, {"name", role}})
      .With("/subjects", std::move(subjects));
}

}  // namespace

std::string Object::name() const { return std::string(body.at("metadata").at("name").as_string()); }
std::string Object::path() const { return collection + "/" + name(); }

Object Object::With(std::string_view pointer, boost::json::value value) const {
  Object changed = *this;
  const std::vector<std::string> keys = absl::StrSplit(std::string(pointer.substr(1)), '/');
  boost::json::value* field = &changed.body[keys.front()];
  for (std::size_t i = 1; i < keys.size(); ++i) {
    field = field->is_array() ? &field->at(std::stoul(keys[i])) : &AsObject(*field)[keys[i]];
  }
  *field = std::move(value);
  return changed;
}

Object Object::WithFinalizer(std::string_view finalizer) const {
  Object changed = *this;
  boost::json::value& finalizers = changed.body["metadata"].as_object()["finalizers"];
  if (finalizers.is_null()) finalizers.emplace_array();
  finalizers.as_array().emplace_back(finalizer);
  return changed;
}

Object Object::WithLabel(std::string_view key, std::string_view value) const {
  Object changed = *this;
  AsObject(changed.body["metadata"].as_object()["labels"])[key] = value;
  return changed;
}

Object MakeObject(std::string_view api_version, std::string_view kind, std::string_view plural,
                  std::string_view ns, std::string_view name) {
  boost::json::object metadata{{"name", name}};
  if (!ns.empty()) metadata["namespace"] = ns;
  return {fmt::format("/{}/{}{}{}/{}", api_version == "v1" ? "api" : "apis", api_version,
                      ns.empty() ? "" : "/namespaces/", ns, plural),
          {{"apiVersion", api_version}, {"kind", kind}, {"metadata", metadata}}};
}

Object Namespace(std::string_view name) {
  return MakeObject("v1", "Namespace", "namespaces", "", name);
}

Object Pod(std::string_view ns, std::string_view name, std::string_view node) {
  const Object pod =
      MakeObject("v1", "Pod", "pods", ns, name).With("/spec", boost::json::parse(kPodSpec));
  return node.empty() ? pod : pod.With("/spec/nodeName", node);
}

Object ConfigMap(std::string_view ns, std::string_view name, std::size_t bytes) {
  return MakeObject("v1", "ConfigMap", "configmaps", ns, name)
      .With("/data/value", boost::json::string(bytes, 'x'));
}

Object Secret(std::string_view ns, std::string_view name, std::size_t bytes) {
  return MakeObject("v1", "Secret", "secrets", ns, name)
      .With("/data/value", boost::json::string(absl::Base64Escape(std::string(bytes, 'x'))));
}

Object HeadlessService(std::string_view ns, std::string_view name) {
  return MakeObject("v1", "Service", "services", ns, name)
      .With("/spec", boost::json::parse(R"({"clusterIP": "None", "ports": [{"port": 80}]})"));
}

Object NetworkPolicy(std::string_view ns, std::string_view name) {
  return MakeObject("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", ns, name)
      .With("/spec/podSelector", boost::json::object());
}

Object PersistentVolumeClaim(std::string_view ns, std::string_view name) {
  return MakeObject("v1", "PersistentVolumeClaim", "persistentvolumeclaims", ns, name)
      .With("/spec/accessModes", boost::json::array{"ReadWriteOnce"})
      .With("/spec/resources/requests/storage", "1Gi");
}

Object Deployment(std::string_view ns, std::string_view name) {
  return Workload("Deployment", ns, name);
}

Object ClusterRoleBinding(std::string_view name, std::string_view role,
                          std::string_view subject_kind, std::string_view subject) {
  return Binding("ClusterRole", "", name, role, subject_kind, subject);
}

Object Crd(std::string_view group, std::string_view kind) {
  const std::string plural = PluralOf(kind);
  return MakeObject("apiextensions.k8s.io/v1", "CustomResourceDefinition",
                    "customresourcedefinitions", "", fmt::format("{}.{}", plural, group))
      .With("/spec", {{"group", group},
                      {"scope", "Namespaced"},
                      {"names", {{"kind", kind}, {"plural", plural}}}})
      .With("/spec/versions", boost::json::parse(R"([{
        "name": "v1", "served": true, "storage": true,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
      }])"));
}

Object CustomObject(std::string_view group, std::string_view kind, std::string_view ns,
                    std::string_view name) {
  return MakeObject(fmt::format("{}/v1", group), kind, PluralOf(kind), ns, name);
}

Object WebhookOn(std::string_view operation, std::string_view resource, std::string_view name,
                 const boost::json::value& client_config, bool mutating) {
  return MakeObject("admissionregistration.k8s.io/v1",
                    mutating ? "MutatingWebhookConfiguration" : "ValidatingWebhookConfiguration",
                    mutating ? "mutatingwebhookconfigurations" : "validatingwebhookconfigurations",
                    "", name)
      .With("/webhooks", boost::json::parse(R"([{"name":"hook.example.com","sideEffects":"None",
        "admissionReviewVersions":["v1"],"timeoutSeconds":30,
        "rules":[{"apiGroups":["*"],"apiVersions":["*"],"resources":[""],"operations":[""]}]}])"))
      .With("/webhooks/0/rules/0/resources/0", resource)
      .With("/webhooks/0/rules/0/operations/0", operation)
      .With("/webhooks/0/clientConfig", client_config);
}

Object LoopbackService(std::string_view ns, std::string_view name) {
  return MakeObject("v1", "Service", "services", ns, name)
      .With("/spec", {{"type", "ExternalName"}, {"externalName", "localhost"}});
}

Object ApiService(std::string_view group, std::string_view version, std::string_view service_ns,
                  std::string_view service_name, int port) {
  return MakeObject("apiregistration.k8s.io/v1", "APIService", "apiservices", "",
                    fmt::format("{}.{}", version, group))
      .With("/spec",
            {{"group", group},
             {"version", version},
             {"groupPriorityMinimum", 100},
             {"versionPriority", 100},
             {"insecureSkipTLSVerify", true},
             {"service", {{"namespace", service_ns}, {"name", service_name}, {"port", port}}}});
}

std::vector<Object> E2eContent(std::string_view ns) {
  std::vector<Object> content = {
      Pod(ns, "pod-0"),
      Pod(ns, "pod-1"),
      MakeObject("v1", "ServiceAccount", "serviceaccounts", ns, "default"),
      ConfigMap(ns, "settings", 1024),
      Secret(ns, "token"),
      HeadlessService(ns, "web"),
      MakeObject(kRbacVersion, "Role", "roles", ns, "tester"),
      Binding("Role", ns, "tester", "tester", "ServiceAccount", "default"),
      Workload("ReplicaSet", ns, "web"),
  };
  for (const std::string& name : NumberedNames("event", 5)) {
    content.push_back(
        MakeObject("v1", "Event", "events", ns, name)
            .With("/involvedObject", {{"kind", "Pod"}, {"namespace", ns}, {"name", "pod-0"}})
            .With("/reason", "FailedScheduling"));
  }
  return content;
}

std::vector<std::string> NumberedNames(std::string_view prefix, int count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (int i = 0; i < count; ++i) names.push_back(fmt::format("{}-{}", prefix, i));
  return names;
}

}  // namespace nsctl::test
