#include "kube/discovery.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <set>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "kube/list.h"
#include "nsctl/text.h"

namespace nsctl::kube {
namespace {

constexpr const char* kAcceptDiscovery =
    "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,"
    "application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";
constexpr const char* kApiServicesPath = "/apis/apiregistration.k8s.io/v1/apiservices";
constexpr std::array<const char*, 2> kRoots = {"/api", "/apis"};

constexpr Duration kLongestRefusal = std::chrono::minutes(10);

bool Parsable(const GroupVersion& version) {
  return !version.version.empty() &&
         (version.group + version.version).find('/') == std::string::npos;
}

}  // namespace

// Three rounds of parallel requests: the documents and the two lists; legacy
// group versions; CRDs that no document showed.
class Discoverer::Run {
 public:
  Run(Discoverer& owner, DiscoveryDone done) : owner_(owner), done_(std::move(done)) {}

  void Start() {
    next_round_ = &Run::FetchLegacyVersions;
    for (std::size_t root = 0; root < kRoots.size(); ++root) FetchRoot(root);
    Await(owner_.crds_.ListNames([this](absl::StatusOr<std::set<std::string>> names) {
      if (names.ok()) crds_ = *names;
      ArriveFromList("customresourcedefinitions", names.status());
    }));
    Await(ListAll(
        owner_.client_,
        {.path = kApiServicesPath, .metadata_only = false, .priority = {Lane::kAhead}},
        [this](const ObjectMeta&, std::string_view json) {
          if (auto version = reader_.AggregatedBy(json))
            aggregated_[version->Name()] = version->group;
        },
        [this](absl::StatusOr<PageInfo> page) {
          knows_aggregated_ = page.ok();
          ArriveFromList("apiservices", page.status());
        }));
  }

 private:
  void Await(Handle request) {
    ++pending_;
    requests_.push_back(std::move(request));
  }

  void Get(std::string path, std::function<void(Reply)> on_reply) {
    Await(owner_.client_.Send({.request = {.target = std::move(path)}, .priority = {Lane::kAhead}},
                              std::move(on_reply)));
  }

  void Arrive(std::string_view what, const absl::Status& status) {
    if (!status.ok()) {
      requests_.clear();
      return done_(text::Cannot("read " + std::string(what), status));
    }
    if (--pending_ == 0) (this->*next_round_)();
  }

  // A role that has never had the right, or a server without the API, goes without that part of
  // the cross-check, and is told so. Once a list has worked, its refusal is taken for a fault,
  // until it has lasted so long that the right must have been withdrawn.
  void ArriveFromList(std::string_view resource, const absl::Status& status) {
    const TimePoint now = owner_.client_.clock().Now();
    TimePoint& required_until =
        owner_.required_until_.try_emplace(resource, TimePoint::min()).first->second;
    if (status.ok()) required_until = TimePoint::max();
    const bool refused = absl::IsPermissionDenied(status) || absl::IsNotFound(status);
    if (refused) required_until = std::min(required_until, now + kLongestRefusal);
    if (!refused || now < required_until) return Arrive(resource, status);
    unchecked_.insert(text::MessageOf(text::Cannot("list " + std::string(resource), status)));
    if (IsForbidden(status)) result_.check_is_forbidden = true;
    Arrive(resource, absl::OkStatus());
  }

  void FetchRoot(std::size_t root) {
    Call call{.request = {.target = kRoots[root],
                          .accept = kAcceptDiscovery,
                          .if_none_match = owner_.documents_[root].etag}};
    call.priority = {Lane::kAhead};
    Await(owner_.client_.Send(std::move(call), [this, root](Reply reply) {
      Document& document = owner_.documents_[root];
      if (reply.status.ok() && (reply.head.status != 304 || document.etag.empty())) {
        auto versions = reader_.Groups(reply.body);
        reply.status = versions.status();
        if (versions.ok()) document = {reply.head.etag, *std::move(versions)};
      }
      Arrive(kRoots[root], reply.status);
    }));
  }

  void FetchLegacyVersions() {
    next_round_ = &Run::FetchUnseenCrds;
    for (const Document& document : owner_.documents_) {
      versions_.insert(versions_.end(), document.versions.begin(), document.versions.end());
    }
    for (GroupVersion& version : versions_) {
      if (!version.needs_fetch || !Parsable(version)) continue;
      const std::string root =
          version.group.empty() ? "/api/" : "/apis/" + text::PercentEncode(version.group) + "/";
      Get(root + text::PercentEncode(version.version), [this, &version](Reply reply) {
        auto read = reply.status.ok() ? reader_.Resources(reply.body, version) : reply.status;
        if (read.ok()) {
          version = *std::move(read);
        } else {
          version.failure = text::MessageOf(read.status());
        }
        Arrive({}, absl::OkStatus());
      });
    }
    if (pending_ == 0) FetchUnseenCrds();
  }

  void FetchUnseenCrds() {
    next_round_ = &Run::Finish;
    std::set<std::string> unseen = crds_;
    for (const GroupVersion& version : versions_) {
      for (const std::string& plural : version.resources)
        unseen.erase(plural + "." + version.group);
    }
    owner_.crds_.KeepOnly(unseen);
    for (const std::string& name : unseen) {
      Await(owner_.crds_.ReadTypes(name, [this, name](const auto& types) {
        if (types.ok()) AddFirstReachable(*types);
        Arrive("the CustomResourceDefinition " + text::Printable(name), types.status());
      }));
    }
    if (pending_ == 0) Finish();
  }

  // A CRD is established even at a group version that another API owns. No request reaches it
  // there, so it must not wait to be proven empty.
  void AddFirstReachable(std::vector<ResourceType> versions) {
    std::erase_if(versions, [this](const ResourceType& type) {
      return aggregated_.contains(type.group + "/" + type.version);
    });
    if (versions.empty()) return;
    if (!LooksBuiltIn(versions.front())) return Add(versions.front());
    std::string probe = versions.front().CollectionPath();
    AddQuery(probe, "limit", "1");
    Get(std::move(probe), [this, versions](Reply reply) {
      if (SaysPathIsNotServed(reply.status)) {
        AddFirstReachable({versions.begin() + 1, versions.end()});
      } else {
        Add(versions.front());
      }
      Arrive({}, absl::OkStatus());
    });
  }

  // Its group version is one of Kubernetes' own, and has a type that no CRD defines. A 404 alone
  // would not do: an apiserver that has not yet heard of a new CRD answers the same.
  bool LooksBuiltIn(const ResourceType& type) const {
    if (!type.group.ends_with(".k8s.io")) return false;
    return std::ranges::any_of(versions_, [&](const GroupVersion& version) {
      return version.group == type.group && version.version == type.version &&
             std::ranges::any_of(version.resources, [&](const std::string& plural) {
               return !crds_.contains(plural + "." + version.group);
             });
    });
  }

  // The first version that is offered wins.
  void Add(const ResourceType& type) {
    TypeRef& known = result_.types[type.Name()];
    ResourceType merged = known ? *known : type;
    if (known) merged.other_versions.push_back(type.version);
    known = std::make_shared<const ResourceType>(std::move(merged));
  }

  void Finish() {
    for (GroupVersion& version : versions_) {
      if (result_.groups.empty() || result_.groups.back() != version.group) {
        result_.groups.push_back(version.group);
      }
      // Without the APIServices, only a group with no domain is surely built in.
      const bool aggregated = aggregated_.erase(version.Name()) > 0 ||
                              (!knows_aggregated_ && version.group.find('.') != std::string::npos);
      if (!Parsable(version)) {
        result_.unparsable.push_back(version.Name());
      } else if (!version.failure.empty()) {
        result_.failed.push_back({version.group, version.Name(), version.failure});
      }
      for (ResourceType& type : version.deletable) {
        type.aggregated = aggregated;
        if (Parsable(version)) Add(type);
      }
      if (!Parsable(version) || (aggregated && knows_aggregated_)) continue;
      for (const ResourceType& type : version.cluster_wide) {
        result_.cluster_wide.try_emplace(type.Name(), std::make_shared<const ResourceType>(type));
      }
    }
    for (const auto& [name, group] : aggregated_) {
      result_.failed.push_back({group, name, "its APIService is missing from discovery"});
    }
    // Every cluster has pods, and nothing may be deleted before them.
    if (!result_.types.contains("pods")) {
      const auto core = std::ranges::find(result_.failed, "v1", &FailedGroup::group_version);
      return done_(absl::UnavailableError(core == result_.failed.end()
                                              ? "discovery does not list pods"
                                              : "cannot read /api/v1: " + core->cause));
    }
    result_.unchecked = absl::StrJoin(unchecked_, "; ");
    result_.requests = static_cast<int>(requests_.size());
    done_(std::move(result_));
  }

  Discoverer& owner_;
  Done<absl::StatusOr<Discovered>> done_;
  Reader reader_;
  std::deque<GroupVersion> versions_;
  std::set<std::string> crds_;
  std::set<std::string> unchecked_;
  // Group version to group.
  std::map<std::string, std::string> aggregated_;
  bool knows_aggregated_ = false;
  Discovered result_;
  int pending_ = 0;
  void (Run::*next_round_)() = nullptr;
  std::vector<Handle> requests_;
};

Handle Discoverer::Fetch(DiscoveryDone done) { return Launch<Run>(*this, std::move(done)); }

}  // namespace nsctl::kube
