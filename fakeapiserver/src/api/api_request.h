// A request, taken apart.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "nsctl/fake/api_server.h"

namespace nsctl::fake {

struct Client {
  ClientOptions options;
  // When it last read the list of API groups.
  std::optional<TimePoint> last_discovery;
  // The serial of each namespace that awaited a finalize when it last read that name.
  std::map<std::string, std::uint64_t> last_seen_terminating;
};

struct ApiRequest {
  // Never fails: what names nothing is refused when it is served.
  static ApiRequest Parse(Request http, std::shared_ptr<Client> client);

  // A query parameter, or empty. Number throws a 400 for what is not one.
  std::string Query(std::string_view key) const;
  bool Flag(std::string_view key) const;
  std::optional<std::int64_t> Number(std::string_view key) const;

  bool MeetsFaults() const { return client && client->options.meets_faults; }

  Request http;
  // Null for direct access.
  std::shared_ptr<Client> client;

  Verb verb = Verb::kGet;
  // As counts and faults name it: "pods", "namespaces/status", "discovery".
  std::string resource;

  // The first segment of the path: "api", "apis", "version".
  std::string root;
  std::string group;
  std::string version;
  std::string ns;
  std::string plural;
  std::string name;
  std::string subresource;
  std::map<std::string, std::string, std::less<>> query;
};

}  // namespace nsctl::fake
