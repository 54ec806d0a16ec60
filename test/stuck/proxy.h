// A proxy in front of the apiserver that answers some reads itself. It passes other reads,
// POSTs and DELETEs on, sends no Date header, and serves no watch.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/admin_client.h"
#include "support/https_mock.h"

namespace nsctl::test {

class Proxy {
 public:
  struct Rule {
    std::string path;
    MockReply reply;
    // Whether it covers every path that starts so.
    bool is_prefix = false;
  };

  // The list comes back empty.
  static Rule Narrowing(std::string collection) {
    return {std::move(collection), {.body = R"({"kind": "List", "metadata": {}, "items": []})"}};
  }
  static Rule Failing(std::string prefix, int status) {
    return {std::move(prefix), {status, "not through here", "text/plain"}, true};
  }

  explicit Proxy(const ClusterConfig& cluster, const std::vector<Rule>& rules = {})
      : mock_([cluster, rules](const MockRequest& request) {
          return Answer(cluster, rules, request);
        }) {}

  ClusterConfig cluster() const {
    return {.server = "https://127.0.0.1:" + std::to_string(mock_.port()),
            .certificate_authority_pem = mock_.certificate_pem()};
  }

 private:
  static MockReply Answer(const ClusterConfig& cluster, const std::vector<Rule>& rules,
                          const MockRequest& request) {
    const bool reads = request.method == "GET";
    for (const Rule& rule : rules) {
      const bool covers =
          rule.is_prefix ? request.path.starts_with(rule.path) : request.path == rule.path;
      if (reads && covers) return rule.reply;
    }
    const std::map<std::string, Method> methods = {
        {"GET", Method::kGet}, {"POST", Method::kPost}, {"DELETE", Method::kDelete}};
    if (!methods.contains(request.method) || request.query.find("watch=") != std::string::npos) {
      return {.status = 502};
    }
    const Reply passed = AdminClient(cluster).Send({.method = methods.at(request.method),
                                                    .target = request.path + "?" + request.query,
                                                    .content_type = "application/json",
                                                    .body = request.body});
    return {passed.status, passed.body};
  }

  HttpsMock mock_;
};

}  // namespace nsctl::test
