#include "conformance/conformance.h"

#include "nsctl/fake/http_server.h"
#include "support/cluster_test.h"

namespace nsctl::test {

void Conformance::SetUp() {
  if (GetParam() == Server::kReal) RequireControlPlane();
  if (IsSkipped() || HasFatalFailure()) return;
  if (GetParam() == Server::kReal && SharedControlPlane().minor_version() != 34) {
    GTEST_SKIP() << "the fake imitates Kubernetes 1.34, and no other release";
  }
  ns_ = Unique("case");
  admin().Create(Namespace(ns_));
}

AdminClient& Conformance::admin() {
  if (GetParam() == Server::kReal) return SharedControlPlane().admin();
  // The real control plane here is an apiserver alone.
  static const auto server =
      fake::HttpServer::Start({.kubelet = false, .claim_protection_controller = false}).value();
  static AdminClient client(server->cluster());
  return client;
}

Reply Conformance::Send(Method method, const std::string& target, const json::value& body) {
  return admin().Send(method, target, body);
}

Reply Conformance::Post(const Object& object) {
  return Send(Method::kPost, object.collection, object.body);
}

Reply Conformance::GetAs(const std::string& accept, const std::string& target) {
  return admin().Send({.target = target, .accept = accept});
}

std::string Conformance::Unique(const std::string& stem) {
  static int count = 0;
  return stem + std::to_string(++count);
}

void Conformance::CreateConfigMaps(const std::vector<std::string>& names) const {
  for (const std::string& name : names) admin().Create(ConfigMap(ns_, name).WithLabel("id", name));
}

std::string Verdict(const Reply& reply) {
  std::string code = std::to_string(reply.status);
  if (reply.ok()) return code;
  boost::system::error_code error;
  const json::value status = json::parse(reply.body, error);
  if (error || StringAt(status, "/kind") != "Status" || StringAt(status, "/status") != "Failure" ||
      JsonAt(status, "/code") != code) {
    return code + " without a Status: " + reply.body;
  }
  return code + " " + StringAt(status, "/reason");
}

std::string JsonAt(const json::value& value, std::string_view pointer) {
  boost::system::error_code error;
  const json::value* found = value.find_pointer(pointer, error);
  return found != nullptr ? json::serialize(*found) : "absent";
}

std::vector<std::string> Each(const json::value& value, std::string_view pointer,
                              std::string_view field) {
  std::vector<std::string> texts;
  for (const json::value& item : value.at_pointer(pointer).as_array())
    texts.push_back(StringAt(item, field));
  return texts;
}

std::vector<std::string> Names(const json::value& list) {
  return Each(list, "/items", "/metadata/name");
}

INSTANTIATE_TEST_SUITE_P(On, Conformance, testing::Values(Server::kFake, Server::kReal),
                         [](const auto& server) {
                           return server.param == Server::kFake ? "Fake" : "Real";
                         });

}  // namespace nsctl::test
