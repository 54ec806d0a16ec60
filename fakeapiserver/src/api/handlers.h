// What each request does, apart from its timing and its faults.
#pragma once

#include "api/api_request.h"
#include "api/reading.h"
#include "cluster/cluster.h"
#include "cluster/registry.h"

namespace nsctl::fake {

// The type that a request addresses. Throws unless it serves the request's verb.
TypePtr Resolve(const Cluster& cluster, const ApiRequest& request);

// Serves anything but a watch, at once.
Answer Serve(Cluster& cluster, const ApiRequest& request);

// A deletecollection is a list and then one delete an item, so that others can
// act in between and a deadline can cut it short. Its members throw ApiError.
class CollectionDeletion {
 public:
  CollectionDeletion(Cluster& cluster, const ApiRequest& request);

  bool done() const { return next_ == page_.items.size(); }
  void DeleteNext();
  Answer Finish() const;

 private:
  Cluster& cluster_;
  const ApiRequest& request_;
  TypePtr type_;
  Format format_;
  DeleteOptions options_;
  Page page_;
  std::size_t next_ = 0;
};

}  // namespace nsctl::fake
