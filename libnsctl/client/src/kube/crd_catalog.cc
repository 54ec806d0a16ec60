#include "kube/crd_catalog.h"

#include "nsctl/text.h"

namespace nsctl::kube {
namespace {

constexpr const char* kCrdsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

// A table without its objects is the only form that leaves annotations out. A server that offers
// none sends `otherwise`.
Request TableRequest(std::string path, std::string_view otherwise) {
  AddQuery(path, "includeObject", "None");
  return {.target = std::move(path),
          .accept = "application/json;as=Table;g=meta.k8s.io;v=v1," + std::string(otherwise)};
}

}  // namespace

class CrdCatalog::Listing {
 public:
  Listing(CrdCatalog& owner, NamesDone done) : owner_(owner), done_(std::move(done)) {}

  void Start() {
    Call call{.request = TableRequest(kCrdsPath, kAcceptMetadataList), .verb = "list"};
    AddQuery(call.request.target, "limit", std::to_string(owner_.client_.config().page_size));
    AddQuery(call.request.target, "continue", continue_token_);
    call.priority = {Lane::kAhead};
    request_ = owner_.client_.Send(std::move(call), [this](Reply reply) {
      const auto page = reply.status.ok() ? owner_.reader_.Names(reply.body) : reply.status;
      if (!page.ok()) return done_(page.status());
      names_.insert(page->names.begin(), page->names.end());
      if (page->continue_token.empty()) return done_(std::move(names_));
      if (std::exchange(continue_token_, page->continue_token) == page->continue_token) {
        return done_(absl::DataLossError("the server sent the same page twice"));
      }
      Start();
    });
  }

 private:
  CrdCatalog& owner_;
  NamesDone done_;
  std::string continue_token_;
  std::set<std::string> names_;
  Handle request_;
};

class CrdCatalog::Reading {
 public:
  Reading(CrdCatalog& owner, std::string name, TypesDone done)
      : owner_(owner), name_(std::move(name)), done_(std::move(done)) {}

  void Start() {
    if (!owner_.known_.contains(name_)) return Download();
    // The table of one object bears that object's version.
    Get(TableRequest(Path(), kAcceptMetadata), [this](const std::string& body) {
      const std::string version = owner_.reader_.ResourceVersion(body);
      const auto known = owner_.known_.find(name_);
      if (known == owner_.known_.end() || version.empty() ||
          known->second.resource_version != version) {
        return Download();
      }
      done_(known->second.types);
    });
  }

 private:
  std::string Path() const { return std::string(kCrdsPath) + "/" + text::PercentEncode(name_); }

  void Download() {
    Get({.target = Path()}, [this](const std::string& body) {
      auto types = owner_.reader_.DefinedBy(body);
      if (types.ok()) owner_.known_[name_] = {owner_.reader_.ResourceVersion(body), *types};
      done_(std::move(types));
    });
  }

  void Get(Request request, std::function<void(const std::string&)> next) {
    request_ = owner_.client_.Send({.request = std::move(request), .priority = {Lane::kAhead}},
                                   [this, next = std::move(next)](Reply reply) {
                                     if (reply.status.ok()) return next(reply.body);
                                     if (SaysObjectIsGone(reply))
                                       return done_(std::vector<ResourceType>());
                                     done_(reply.status);
                                   });
  }

  CrdCatalog& owner_;
  std::string name_;
  TypesDone done_;
  Handle request_;
};

Handle CrdCatalog::ListNames(NamesDone done) { return Launch<Listing>(*this, std::move(done)); }

Handle CrdCatalog::ReadTypes(std::string name, TypesDone done) {
  return Launch<Reading>(*this, std::move(name), std::move(done));
}

void CrdCatalog::KeepOnly(const std::set<std::string>& names) {
  std::erase_if(known_, [&](const auto& entry) { return !names.contains(entry.first); });
}

}  // namespace nsctl::kube
