// Every case runs twice, with the same expectations: on the fake and on kube-apiserver.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/json.hpp>
#include <string>
#include <vector>

#include "support/admin_client.h"
#include "support/objects.h"

namespace nsctl::test {

namespace json = boost::json;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

inline constexpr const char* kHeld = "example.com/hold";
inline constexpr const char* kMetadataAccept =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

enum class Server { kFake, kReal };

class Conformance : public testing::TestWithParam<Server> {
 protected:
  // Makes the namespace `ns_`.
  void SetUp() override;

  static AdminClient& admin();
  static Reply Send(Method method, const std::string& target, const json::value& body = nullptr);
  static Reply Post(const Object& object);
  static Reply GetAs(const std::string& accept, const std::string& target);
  static std::string Unique(const std::string& stem);

  std::string NamespacePath() const { return "/api/v1/namespaces/" + ns_; }
  std::string ConfigMaps() const { return NamespacePath() + "/configmaps"; }
  // One after another, so that their resource versions are in this order.
  void CreateConfigMaps(const std::vector<std::string>& names) const;

  std::string ns_;
};

// "404 NotFound" for a failure with a well-formed Status, and "200" for a success.
std::string Verdict(const Reply& reply);

// What is at a JSON pointer, as JSON text, or "absent".
std::string JsonAt(const json::value& value, std::string_view pointer);

// The string at `field` of each element of the array at `pointer`.
std::vector<std::string> Each(const json::value& value, std::string_view pointer,
                              std::string_view field);
std::vector<std::string> Names(const json::value& list);

}  // namespace nsctl::test
