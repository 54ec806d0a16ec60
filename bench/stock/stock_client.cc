#include "stock/stock_client.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "common/statistics.h"
#include "fmt/format.h"

namespace nsctl::bench {
namespace {

std::optional<Duration> RetryDelay(const Request& request, const Reply& reply) {
  int seconds = 0;
  if ((reply.status == 429 || reply.status >= 500) &&
      absl::SimpleAtoi(reply.head.retry_after, &seconds)) {
    return std::chrono::seconds(seconds);
  }
  if (request.method == Method::kGet && absl::IsUnavailable(reply.error))
    return std::chrono::seconds(1);
  return std::nullopt;
}

}  // namespace

struct StockClient::Fetch {
  // Keeps the first version seen of each type; `name_field` differs between the two formats.
  void Add(const std::string& group, const std::string& version_path,
           const boost::json::value& version, const char* name_field) {
    const boost::json::value* resources = version.as_object().if_contains("resources");
    if (resources == nullptr) return;
    for (const boost::json::value& resource : resources->as_array()) {
      const std::string plural = StringAt(resource, name_field);
      const boost::json::object& fields = resource.as_object();
      const bool namespaced = fields.contains("namespaced") ? fields.at("namespaced").as_bool()
                                                            : fields.at("scope") == "Namespaced";
      const boost::json::array* verbs = fields.at("verbs").if_array();
      if (namespaced && plural.find('/') == std::string::npos && verbs != nullptr &&
          std::ranges::count(*verbs, boost::json::value("delete")) > 0) {
        types.emplace(
            plural + "." + group,
            StockType{version_path, plural,
                      std::ranges::count(*verbs, boost::json::value("deletecollection")) > 0});
      }
    }
  }

  StockDiscovery Result() && {
    if (!total_failure.empty()) return {.failure = total_failure};
    if (failed_versions.empty()) return {.types = std::move(types)};
    return {std::move(types),
            fmt::format("Discovery failed for some groups, {} failing: unable to retrieve the "
                        "complete list of server APIs: {}",
                        failed_versions.size(), absl::StrJoin(failed_versions, ", "))};
  }

  Discovered done;
  std::map<std::string, StockType> types;
  int outstanding = 0;
  std::string total_failure;
  // Each as "<group version>: <cause>".
  std::set<std::string> failed_versions;
};

StockClient::StockClient(Connection connection, const StockConfig& config)
    : config_(config), operations_(std::move(connection)) {}

void StockClient::Send(Request request, std::function<void(Reply)> done, int retries_left) {
  const TimePoint now = operations_.Now();
  const Duration token = FromSeconds(1 / config_.qps);
  bucket_full_at_ = std::max(bucket_full_at_, now) + token;
  const Duration wait = std::max(Duration::zero(), bucket_full_at_ - now - config_.burst * token);
  operations_.After(
      wait, [this, request = std::move(request), done = std::move(done), retries_left] {
        operations_.Send(request, [=, this](Reply reply) {
          const std::optional<Duration> delay = RetryDelay(request, reply);
          if (!delay || retries_left == 0) return done(std::move(reply));
          operations_.After(*delay, [=, this] { Send(request, done, retries_left - 1); });
        });
      });
}

void StockClient::Discover(Discovered done) {
  if (cached_ && cached_->failure.empty() &&
      operations_.Now() - cached_at_ < config_.discovery_reuse) {
    done(cached_);
    return;
  }
  const auto fetch = std::make_shared<Fetch>(Fetch{.done = std::move(done)});
  FetchDocument(fetch, "", "/api");
  FetchDocument(fetch, "", "/apis");
}

// `group_version` is empty for the two documents that list the others.
void StockClient::FetchDocument(const std::shared_ptr<Fetch>& fetch,
                                const std::string& group_version, const std::string& path) {
  Request request = JsonRequest(Method::kGet, path);
  if (group_version.empty()) {
    request.accept =
        "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";
  }
  ++fetch->outstanding;
  Send(std::move(request), [this, fetch, group_version, path](const Reply& reply) {
    if (reply.ok()) {
      ReadDocument(fetch, path, reply.Json().as_object());
    } else if (group_version.empty()) {
      fetch->total_failure = ErrorText(reply);
    } else {
      fetch->failed_versions.insert(group_version + ": " + ErrorText(reply));
    }
    if (--fetch->outstanding > 0) return;
    const Discovered done = std::move(fetch->done);
    cached_at_ = operations_.Now();
    cached_ = std::make_shared<const StockDiscovery>(std::move(*fetch).Result());
    done(cached_);
  });
}

void StockClient::ReadDocument(const std::shared_ptr<Fetch>& fetch, const std::string& path,
                               const boost::json::object& document) {
  if (const boost::json::value* aggregated = document.if_contains("items")) {
    for (const boost::json::value& item : aggregated->as_array()) {
      const std::string group = StringAt(item, "/metadata/name");
      for (const boost::json::value& version : item.at("versions").as_array()) {
        const std::string name = (group.empty() ? "" : group + "/") + StringAt(version, "/version");
        if (StringAt(version, "/freshness") == "Stale") {
          fetch->failed_versions.insert(
              fmt::format("{0}: stale GroupVersion discovery: {0}", name));
        } else {
          fetch->Add(group, (group.empty() ? "/api/" : "/apis/") + name, version, "/resource");
        }
      }
    }
  } else if (path == "/api") {
    FetchDocument(fetch, "v1", "/api/v1");
  } else if (path == "/apis") {
    for (const boost::json::value& group : document.at("groups").as_array()) {
      for (const boost::json::value& version : group.at("versions").as_array()) {
        const std::string name = StringAt(version, "/groupVersion");
        FetchDocument(fetch, name, "/apis/" + name);
      }
    }
  } else {
    const std::string group_version(document.at("groupVersion").as_string());
    const auto slash = group_version.find('/');
    fetch->Add(slash == std::string::npos ? "" : group_version.substr(0, slash), path, document,
               "/name");
  }
}

}  // namespace nsctl::bench
