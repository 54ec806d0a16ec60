// A fake apiserver in virtual time, and a blocking client for it.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "nsctl/fake/api_server.h"
#include "nsctl/fake/virtual_clock.h"
#include "support/admin_client.h"

namespace nsctl::fake {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

inline constexpr const char* kShop = "/api/v1/namespaces/shop";
inline constexpr const char* kShopConfigMaps = "/api/v1/namespaces/shop/configmaps";

inline void Ok(const absl::Status& status) { EXPECT_EQ(status, absl::OkStatus()); }

// It starts with an empty namespace "shop".
struct Rig {
  explicit Rig(ServerConfig config = {}, ClientOptions client = {.name = "test"})
      : server(clock, std::move(config)), connection(server.Connect(std::move(client))) {
    Ok(server.CreateNamespace("shop"));
  }

  std::vector<test::Reply> SendAll(const std::vector<Request>& requests) {
    std::vector<test::Reply> replies;
    std::vector<Handle> calls;
    calls.reserve(requests.size());
    for (const Request& request : requests) {
      calls.push_back(test::SendAsync(*connection.transport, request, [&](test::Reply reply) {
        replies.push_back(std::move(reply));
      }));
    }
    EXPECT_TRUE(clock->RunUntil([&] { return replies.size() == requests.size(); }));
    return replies;
  }

  test::Reply Send(Method method, const std::string& target, const std::string& body = "") {
    return SendAll({{.method = method, .target = target, .body = body}}).at(0);
  }
  test::Reply Get(const std::string& target) { return Send(Method::kGet, target); }

  Duration TimeOf(const std::vector<Request>& requests) {
    const TimePoint start = clock->Now();
    SendAll(requests);
    return clock->Now() - start;
  }

  void AddConfigMaps(int count) {
    for (int i = 0; i < count; ++i)
      Ok(server.Create("configmaps", "shop", "c" + std::to_string(i)));
  }

  std::shared_ptr<VirtualClock> clock = std::make_shared<VirtualClock>();
  ApiServer server;
  Connection connection;
};

// Gathers what a watch delivers.
struct OpenWatch {
  OpenWatch(const Connection& connection, const std::string& target)
      : handle(connection.transport->Send(
            {.target = target, .timeout = 5min, .is_watch = true},
            {[](const ResponseHead&) {}, [this](std::string_view data) { body += data; },
             [this](const absl::Status& status) { end = status.code(); }})) {}

  std::string body;
  std::optional<absl::StatusCode> end;
  Handle handle;
};

}  // namespace nsctl::fake
