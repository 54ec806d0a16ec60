#include "stock/stock_client.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "common/statistics.h"

namespace nsctl::bench {

struct StockClient::Fetch {
  // Keeps the first version seen of each type; `name_field` differs between the two formats.
  void Add(const std::string& group, const std::string& version_path,
           const boost::json::value& version, const char* name_field) {
    const boost::json::value* resources = version.as_object().if_contains("resources");
    if (resources == nullptr) return;
    for (const boost::json::value& resource : resources->as_array()) {
      const std::string plural = test::StringAt(resource, name_field);
      const boost::json::object& fields = resource.as_object();
      const bool namespaced = fields.contains("namespaced") ? fields.at("namespaced").as_bool()
                                                            : fields.at("scope") == "Namespaced";
      const boost::json::array* verbs = fields.at("verbs").if_array();
      if (namespaced && plural.find('/') == std::string::npos && verbs != nullptr &&
          std::ranges::count(*verbs, boost::json::value("delete")) > 0) {
        types.emplace(plural + "." + group, StockType{version_path, plural});
      }
    }
  }

  std::function<void(StockTypes)> done;
  std::map<std::string, StockType> types;
  int outstanding = 0;
  bool failed = false;
};

StockClient::StockClient(Connection connection, const StockConfig& config)
    : config_(config), operations_(std::move(connection)), bucket_full_at_(operations_.Now()) {}

void StockClient::Send(Request request, std::function<void(test::Reply)> done) {
  const TimePoint now = operations_.Now();
  const Duration token = FromSeconds(1 / config_.qps);
  bucket_full_at_ = std::max(bucket_full_at_, now) + token;
  const Duration wait = std::max(Duration::zero(), bucket_full_at_ - now - config_.burst * token);

  operations_.After(wait, [this, request = std::move(request), done = std::move(done)] {
    operations_.Send(request, [this, request, done](test::Reply reply) {
      int seconds = 0;
      if (reply.status == 429 && absl::SimpleAtoi(reply.head.retry_after, &seconds)) {
        operations_.After(std::chrono::seconds(seconds),
                          [this, request, done] { Send(request, done); });
      } else {
        done(std::move(reply));
      }
    });
  });
}

void StockClient::Discover(std::function<void(StockTypes)> done) {
  if (cached_types_ && operations_.Now() - cached_at_ < config_.discovery_reuse) {
    done(cached_types_);
    return;
  }
  const auto fetch = std::make_shared<Fetch>(Fetch{.done = std::move(done)});
  FetchDocument(fetch, "/api");
  FetchDocument(fetch, "/apis");
}

void StockClient::FetchDocument(const std::shared_ptr<Fetch>& fetch, const std::string& path) {
  Request request = test::JsonRequest(Method::kGet, path);
  if (path == "/api" || path == "/apis") {
    request.accept =
        "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";
  }
  ++fetch->outstanding;
  Send(std::move(request), [this, fetch, path](const test::Reply& reply) {
    if (reply.ok()) {
      ReadDocument(fetch, path, reply.Json().as_object());
    } else {
      fetch->failed = true;
    }
    if (--fetch->outstanding > 0) return;
    cached_at_ = operations_.Now();
    cached_types_ = fetch->failed
                        ? nullptr
                        : std::make_shared<StockTypes::element_type>(std::move(fetch->types));
    fetch->done(cached_types_);
  });
}

void StockClient::ReadDocument(const std::shared_ptr<Fetch>& fetch, const std::string& path,
                               const boost::json::object& document) {
  if (const boost::json::value* aggregated = document.if_contains("items")) {
    for (const boost::json::value& item : aggregated->as_array()) {
      const std::string group = test::StringAt(item, "/metadata/name");
      for (const boost::json::value& version : item.at("versions").as_array()) {
        const std::string prefix = group.empty() ? "/api/" : "/apis/" + group + "/";
        fetch->Add(group, prefix + test::StringAt(version, "/version"), version, "/resource");
      }
    }
  } else if (path == "/api") {
    FetchDocument(fetch, "/api/v1");
  } else if (path == "/apis") {
    for (const boost::json::value& group : document.at("groups").as_array()) {
      for (const boost::json::value& version : group.at("versions").as_array()) {
        FetchDocument(fetch, "/apis/" + test::StringAt(version, "/groupVersion"));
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
