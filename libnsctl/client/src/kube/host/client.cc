#include "nsctl/client.h"

#include <fmt/format.h>

#include <cmath>
#include <deque>

#include "kube/delete_options.h"
#include "kube/document.h"
#include "kube/list.h"
#include "kube/watch.h"
#include "nsctl/text.h"

namespace nsctl {
namespace {

absl::Status CheckSetUp(const Connection& connection, const ClientConfig& config) {
  const auto is_timeout = [](Duration time) {
    return time >= std::chrono::seconds(1) && time <= std::chrono::days(365);
  };
  const std::initializer_list<std::pair<bool, const char*>> rules = {
      {connection.clock && connection.transport,
       "the connection needs both a clock and a transport"},
      {config.qps > 0 && std::isfinite(config.qps), "qps must be positive"},
      {config.burst >= 1, "burst must be at least 1"},
      {config.max_in_flight >= 1 && config.max_in_flight <= 1'000'000,
       "max_in_flight must be from 1 to 1000000"},
      {config.slow_request > Duration::zero(), "slow_request must be positive"},
      {is_timeout(config.request_timeout), "request_timeout must be from 1s to a year"},
      {is_timeout(config.watch_timeout), "watch_timeout must be from 1s to a year"},
      {config.page_size >= 1, "page_size must be at least 1"}};
  for (const auto& [holds, complaint] : rules) {
    if (!holds) return absl::InvalidArgumentError(complaint);
  }
  return absl::OkStatus();
}

// Encoding is not enough. The apiserver decodes a path before it splits it, so the name "/" would
// reach the whole collection.
absl::Status CheckSegment(std::string_view what, std::string_view segment) {
  if (segment.empty()) return absl::InvalidArgumentError(fmt::format("the {} is empty", what));
  if (segment != "." && segment != ".." && segment.find_first_of("/%") == std::string_view::npos) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      fmt::format(R"(the {} "{}" may not be "." or "..", or contain "/" or "%")", what,
                  text::Printable(segment)));
}

// With no name, that of the collection.
absl::StatusOr<std::string> PathOf(const Resource& resource, std::string_view ns,
                                   std::optional<std::string_view> name = std::nullopt) {
  kube::ResourceType type{.version = resource.api_version, .resource = resource.plural};
  absl::Status valid;
  if (const std::size_t slash = type.version.find('/'); slash != std::string::npos) {
    type.group = type.version.substr(0, slash);
    type.version.erase(0, slash + 1);
    valid = CheckSegment("API group", type.group);
  }
  valid.Update(CheckSegment("API version", type.version));
  valid.Update(CheckSegment("plural", type.resource));
  if (!ns.empty()) valid.Update(CheckSegment("namespace", ns));
  if (name) valid.Update(CheckSegment("name", *name));
  if (!valid.ok()) return valid;
  return name ? type.ObjectPath(ns, *name) : type.CollectionPath(ns);
}

Object ReadObject(std::string json) {
  const kube::Document document(json);
  const kube::Field metadata = document.root()["metadata"];
  Object object{.ns = kube::StringOf(metadata["namespace"]),
                .name = kube::StringOf(metadata["name"]),
                .uid = kube::StringOf(metadata["uid"]),
                .created = text::ParseTimestamp(kube::TextOf(metadata["creationTimestamp"])),
                .terminating = !kube::TextOf(metadata["deletionTimestamp"]).empty(),
                .resource_version = kube::StringOf(metadata["resourceVersion"])};
  kube::ForEachMember(metadata["labels"], [&](std::string_view key, const kube::Field& value) {
    object.labels.emplace(key, kube::TextOf(value));
  });
  object.json = std::move(json);
  return object;
}

bool HasKind(std::string_view json) {
  return !kube::TextOf(kube::Document(json).root()["kind"]).empty();
}

absl::Status StatusOf(const kube::Reply& reply) {
  return kube::SaysObjectIsGone(reply) ? reply.status : kube::AsNoProofOfAbsence(reply.status);
}

Handle SendForObject(kube::ApiClient& api, kube::Call call, Client::Callback<Object> done) {
  call.priority = {kube::Lane::kHost};
  const bool is_create = call.request.method == Method::kPost;
  return api.Send(std::move(call), [is_create, done = std::move(done)](kube::Reply reply) {
    if (!reply.status.ok()) return done(StatusOf(reply));
    Object object = ReadObject(std::move(reply.body));
    // A review is answered without a name, since it is never stored.
    const bool is_object = !object.name.empty() || (is_create && HasKind(object.json));
    if (!is_object) return done(absl::DataLossError("the reply is not a Kubernetes object"));
    done(std::move(object));
  });
}

const char* MediaTypeOf(Patch::Type type) {
  if (type == Patch::Type::kJson) return "application/json-patch+json";
  return type == Patch::Type::kApply ? "application/apply-patch+yaml" : kube::kMergePatch;
}

// Delivers each event from the clock, and not while a reply is being read, so that the host may
// drop the watch in its callback.
class HostWatch {
 public:
  HostWatch(kube::ApiClient& api, kube::WatchQuery query, std::function<void(ObjectEvent)> on_event,
            std::function<void(absl::Status)> on_broken)
      : api_(api),
        query_(std::move(query)),
        on_event_(std::make_shared<std::function<void(ObjectEvent)>>(std::move(on_event))),
        on_broken_(std::move(on_broken)) {}

  void Start() {
    watch_ = kube::Watch(
        api_, query_,
        [this](kube::WatchEvent event) {
          Push(ObjectEvent{TypeOf(event.type), ReadObject(std::move(event.json))});
        },
        [this](const absl::Status& cause) { Push(kube::AsNoProofOfAbsence(cause)); });
  }

 private:
  static ObjectEvent::Type TypeOf(kube::WatchEvent::Type type) {
    if (type == kube::WatchEvent::Type::kAdded) return ObjectEvent::Type::kAdded;
    return type == kube::WatchEvent::Type::kDeleted ? ObjectEvent::Type::kDeleted
                                                    : ObjectEvent::Type::kModified;
  }

  void Push(absl::StatusOr<ObjectEvent> news) {
    news_.push_back(std::move(news));
    if (news_.size() == 1) DeliverSoon();
  }

  void DeliverSoon() {
    delivery_ = api_.clock().Schedule(Duration::zero(), [this] {
      absl::StatusOr<ObjectEvent> news = std::move(news_.front());
      news_.pop_front();
      if (!news.ok()) return on_broken_(news.status());
      if (!news_.empty()) DeliverSoon();
      const auto on_event = on_event_;
      if (*on_event) (*on_event)(*std::move(news));
    });
  }

  kube::ApiClient& api_;
  kube::WatchQuery query_;
  // Shared, since it may destroy this while it runs.
  std::shared_ptr<std::function<void(ObjectEvent)>> on_event_;
  Done<absl::Status> on_broken_;
  // An error is why the watch broke, and comes last.
  std::deque<absl::StatusOr<ObjectEvent>> news_;
  Handle delivery_;
  Handle watch_;
};

}  // namespace

class Client::Shared {
 public:
  Shared(Connection connection, const ClientConfig& config)
      : connection_(std::move(connection)), config_(config) {}

  const Connection& connection() const { return connection_; }

  // Runs `start(api, path, done)`, unless the path or this client is not valid.
  template <typename Result, typename Starter>
  Handle Start(const absl::StatusOr<std::string>& path, std::function<void(Result)> done,
               const Starter& start) {
    if (!done) done = [](const Result&) {};
    const absl::Status valid = set_up_.ok() ? path.status() : set_up_;
    if (!connection_.clock) {
      done(valid);
      return {};
    }
    if (!valid.ok()) {
      return Keeping(connection_.clock,
                     connection_.clock->Schedule(Duration::zero(),
                                                 [valid, done = std::move(done)] { done(valid); }));
    }
    const std::shared_ptr<kube::ApiClient> api = Api();
    return Keeping(api, start(*api, *path, std::move(done)));
  }

 private:
  // A Handle whose `owner` outlasts its `work`.
  static Handle Keeping(std::shared_ptr<void> owner, Handle work) {
    return Handle([owner = std::move(owner), kept = std::make_shared<Handle>(std::move(work))] {
      kept->Reset();
    });
  }

  // Only the calls own it, since it must be made and destroyed on the strand.
  std::shared_ptr<kube::ApiClient> Api() {
    if (auto api = api_.lock()) return api;
    if (!as_one_call_) as_one_call_ = kube::RateLimiter::ForOneCall(connection_, config_);
    auto api = std::make_shared<kube::ApiClient>(*as_one_call_, config_);
    api_ = api;
    return api;
  }

  const Connection connection_;
  const ClientConfig config_;
  const absl::Status set_up_ = CheckSetUp(connection_, config_);
  // Kept between calls, with the tokens that they have spent.
  std::optional<Connection> as_one_call_;
  std::weak_ptr<kube::ApiClient> api_;
};

Client::Client(Connection connection, const ClientConfig& config)
    : shared_(std::make_shared<Shared>(std::move(connection), config)) {}

const Connection& Client::connection() const { return shared_->connection(); }

Handle Client::Get(const Resource& resource, const std::string& ns, const std::string& name,
                   Callback<Object> done) const {
  const auto get = [&](kube::ApiClient& api, const std::string& path, Callback<Object> answer) {
    return SendForObject(api, {.request = {.target = path}, .resource = resource.plural},
                         std::move(answer));
  };
  return shared_->Start(PathOf(resource, ns, name), std::move(done), get);
}

Handle Client::List(const Resource& resource, const ListOptions& options,
                    Callback<ObjectList> done) const {
  const auto list = [&](kube::ApiClient& api, const std::string& path,
                        Callback<ObjectList> answer) {
    const auto items = std::make_shared<std::vector<Object>>();
    return kube::ListAll(
        api,
        {.path = path,
         .metadata_only = false,
         .label_selector = options.label_selector,
         .field_selector = options.field_selector,
         .priority = {kube::Lane::kHost, api.clock().Now()}},
        [items](const kube::ObjectMeta&, std::string_view json) {
          items->push_back(ReadObject(std::string(json)));
        },
        [items, answer = std::move(answer)](const absl::StatusOr<kube::PageInfo>& page) {
          if (!page.ok()) return answer(kube::AsNoProofOfAbsence(page.status()));
          answer(ObjectList{std::move(*items), page->resource_version, page->date});
        });
  };
  return shared_->Start(PathOf(resource, options.ns), std::move(done), list);
}

Handle Client::Watch(const Resource& resource, const ListOptions& options,
                     const std::string& resource_version, std::function<void(ObjectEvent)> on_event,
                     std::function<void(absl::Status)> on_broken) const {
  const auto watch = [&](kube::ApiClient& api, const std::string& path,
                         std::function<void(absl::Status)> broken) {
    const kube::WatchQuery query{.path = path,
                                 .metadata_only = false,
                                 .label_selector = options.label_selector,
                                 .field_selector = options.field_selector,
                                 .resource_version = resource_version,
                                 .keep_json = true};
    return kube::Launch<HostWatch>(api, query, std::move(on_event), std::move(broken));
  };
  absl::StatusOr<std::string> collection = PathOf(resource, options.ns);
  // Such a watch begins with objects in no order, so it could not be renewed from the last one.
  if (resource_version.empty() || resource_version == "0") {
    collection = absl::InvalidArgumentError("a watch needs the resource version of a list");
  }
  return shared_->Start(collection, std::move(on_broken), watch);
}

Handle Client::Create(const Resource& resource, const std::string& ns, std::string json,
                      Callback<Object> done) const {
  const auto create = [&](kube::ApiClient& api, const std::string& path, Callback<Object> answer) {
    kube::Call call{.request = {.method = Method::kPost, .target = path, .body = std::move(json)},
                    .verb = "create",
                    .resource = resource.plural};
    return SendForObject(api, std::move(call), std::move(answer));
  };
  return shared_->Start(PathOf(resource, ns), std::move(done), create);
}

Handle Client::Patch(const Resource& resource, const std::string& ns, const std::string& name,
                     nsctl::Patch patch, Callback<Object> done) const {
  const auto send = [&](kube::ApiClient& api, const std::string& path, Callback<Object> answer) {
    kube::Call call{.request = {.method = Method::kPatch,
                                .target = path,
                                .content_type = MediaTypeOf(patch.type),
                                .body = std::move(patch.json)},
                    .verb = "patch",
                    .resource = resource.plural};
    kube::AddQuery(call.request.target, "fieldManager", patch.field_manager);
    if (patch.force) kube::AddQuery(call.request.target, "force", "true");
    return SendForObject(api, std::move(call), std::move(answer));
  };
  return shared_->Start(PathOf(resource, ns, name), std::move(done), send);
}

Handle Client::Delete(const Resource& resource, const std::string& ns, const std::string& name,
                      const std::string& uid, std::function<void(absl::Status)> done) const {
  const auto send = [&](kube::ApiClient& api, const std::string& path,
                        std::function<void(absl::Status)> answer) {
    kube::Call call = kube::DeleteCall(path, {.uid = uid});
    call.resource = resource.plural;
    call.priority = {kube::Lane::kHost};
    return api.Send(std::move(call), [answer = std::move(answer)](const kube::Reply& reply) {
      answer(StatusOf(reply));
    });
  };
  return shared_->Start(PathOf(resource, ns, name), std::move(done), send);
}

}  // namespace nsctl
