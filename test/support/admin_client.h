// A blocking client with which tests set a cluster up and look at it.
#pragma once

#include <boost/json/value.hpp>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "common/request.h"
#include "nsctl/blocking.h"
#include "nsctl/cluster.h"
#include "nsctl/connection.h"
#include "support/objects.h"
#include "support/wait.h"

namespace nsctl::test {

using bench::JsonRequest;
using bench::kMetadataListAccept;
using bench::Reply;
using bench::SendAsync;
using bench::StringAt;

// For one thread at a time. It works on the fake apiserver as on a real one.
class AdminClient {
 public:
  explicit AdminClient(const ClusterConfig& cluster);

  // These return whatever came back. Replies are in the order of the requests.
  Reply Send(Request request);
  Reply Send(Method method, std::string target, const boost::json::value& body = nullptr);
  std::vector<Reply> SendAll(std::vector<Request> requests, int parallel = 16);

  // The rest wait out a 429 or a NamespaceTerminating, and throw unless a 2xx follows.
  std::vector<Reply> MustSendAll(std::vector<Request> requests, int parallel = 16);
  boost::json::value Get(const std::string& path);
  boost::json::value Create(const Object& object);
  boost::json::value Put(const std::string& path, const boost::json::value& body);
  boost::json::value Patch(const std::string& path, const boost::json::value& merge_patch);
  boost::json::value Delete(const std::string& path, const boost::json::value& options = nullptr);
  void CreateAll(const std::vector<Object>& objects);

  // Every item of a collection, from all pages, with its metadata only.
  boost::json::array ListMetadata(const std::string& collection);

  // False only on 404.
  bool Exists(const std::string& path);
  void RemoveFinalizers(const std::string& path);

  // Returns once discovery lists the types and they can be read.
  void InstallCrds(const std::vector<Object>& crds);

  void CreateE2eNamespaces(const std::vector<std::string>& names);
  void DeleteNamespaces(const std::vector<std::string>& names);
  // Those of `names` that still exist.
  std::vector<std::string> RemainingNamespaces(const std::vector<std::string>& names);
  [[nodiscard]] bool WaitUntilGone(const std::vector<std::string>& namespaces,
                                   Duration timeout = kPatience);

  // One of the namespace's status conditions, or null.
  boost::json::value Condition(const std::string& ns, std::string_view type);

  // For watches and other work that is not one request and its reply.
  EventLoop& loop() { return *loop_; }

 private:
  boost::json::value MustSend(Request request);

  std::unique_ptr<EventLoop> loop_;
};

}  // namespace nsctl::test
