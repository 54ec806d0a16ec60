#include "race/floor.h"

#include <stdexcept>
#include <utility>

#include "fmt/format.h"
#include "nsctl/config.h"

namespace nsctl::bench {

Floor::Floor(const ClusterConfig& cluster, const Workload& workload)
    : client_(cluster), operations_(client_.loop().connection()) {
  for (const std::string& ns : workload.Targets()) {
    for (const test::Object& object : workload.ContentOf(ns))
      collections_[ns].insert(object.collection);
  }
  thread_ = std::async(std::launch::async,
                       [this] { client_.loop().RunUntil([this] { return stopping_; }); });
}

Floor::~Floor() {
  operations_.connection().clock->Post([this] { stopping_ = true; });
  if (thread_.valid()) thread_.wait();
}

bool Floor::Running() {
  if (thread_.wait_for(Duration::zero()) == std::future_status::timeout) return true;
  thread_.get();
  return false;
}

void Floor::OnDeleted(const boost::json::value& object) {
  const std::string ns = test::StringAt(object, "/metadata/name");
  boost::json::value finalized = object;
  finalized.as_object()["spec"] = boost::json::object();
  const Request finalize =
      test::JsonRequest(Method::kPut, test::Namespace(ns).path() + "/finalize", finalized);
  operations_.connection().clock->Post([this, ns, finalize] {
    operations_.After(ControllerConfig().hold, [this, ns, finalize] { Empty(ns, finalize); });
  });
}

void Floor::Empty(const std::string& ns, const Request& finalize) {
  for (const std::string& collection : collections_.at(ns)) {
    // From the watch cache as it stands, like nsctl, to avoid the wait for a consistent read.
    // Without a body, the server would take that version for a precondition as well.
    Request request = test::JsonRequest(Method::kDelete, collection + "?resourceVersion=0",
                                        boost::json::object{{"propagationPolicy", "Background"}});
    request.accept = test::kMetadataListAccept;
    const auto then = [this, ns, collection, finalize] {
      collections_.at(ns).erase(collection);
      if (collections_.at(ns).empty()) steps_.push_front({finalize, [] {}});
    };
    steps_.push_back({std::move(request), then});
  }
  SendMore();
}

void Floor::SendMore() {
  for (; in_flight_ < 16 && !steps_.empty(); steps_.pop_front()) {
    ++in_flight_;
    operations_.Send(
        steps_.front().request, [this, step = steps_.front()](const test::Reply& reply) {
          --in_flight_;
          if (reply.ok()) {
            step.then();
          } else if (reply.status == 429 || reply.status == 504) {
            steps_.push_back(step);
          } else {
            throw std::runtime_error(
                fmt::format("floor: {}: {} {}", step.request.target, reply.status, reply.body));
          }
          SendMore();
        });
  }
}

}  // namespace nsctl::bench
