#include "race/floor.h"

#include <stdexcept>
#include <utility>

#include "fmt/format.h"
#include "nsctl/config.h"

namespace nsctl::bench {
namespace {

// Enough requests in flight to saturate an apiserver on loopback.
constexpr int kFloorWindow = 16;

}  // namespace

Floor::Floor(const ClusterConfig& cluster, const Workload& workload, bool clears_early)
    : client_(cluster),
      operations_(client_.loop().connection()),
      clears_early_(clears_early),
      watch_(operations_.connection(), [this](const NamespaceEvent& event) { OnEvent(event); }) {
  for (const std::string& ns : workload.Targets()) {
    const test::Object object = test::Namespace(ns);
    namespaces_[ns].finalize = JsonRequest(Method::kPut, object.path() + "/finalize", object.body);
    for (const test::Object& content : workload.ContentOf(ns))
      namespaces_[ns].collections_left.insert(content.collection);
  }
  client_.loop().RunUntil([this] { return watching_; });
  thread_.emplace(client_.loop());
}

void Floor::OnEvent(const NamespaceEvent& event) {
  watching_ = true;
  const auto found = namespaces_.find(event.name);
  if (!event.terminating || found == namespaces_.end()) return;
  Progress& progress = found->second;
  if (std::exchange(progress.deleted, true)) return;
  operations_.After(ControllerConfig().hold, [this, &progress] {
    progress.hold_is_over = true;
    if (!clears_early_) Empty(progress);
    FinalizeIfDue(progress);
    SendMore();
  });
  if (clears_early_) Empty(progress);
  SendMore();
}

void Floor::Empty(Progress& progress) {
  for (const std::string& collection : progress.collections_left) {
    // From the watch cache as it stands, like nsctl, to avoid the wait for a consistent read.
    // Without a body, the server would take that version for a precondition as well.
    Request request = test::JsonRequest(Method::kDelete, collection + "?resourceVersion=0",
                                        boost::json::object{{"propagationPolicy", "Background"}});
    request.accept = test::kMetadataListAccept;
    const auto then = [this, &progress, collection] {
      progress.collections_left.erase(collection);
      FinalizeIfDue(progress);
    };
    steps_.push_back({std::move(request), then});
  }
}

void Floor::FinalizeIfDue(const Progress& progress) {
  if (progress.hold_is_over && progress.collections_left.empty())
    steps_.push_front({progress.finalize, [] {}});
}

void Floor::SendMore() {
  for (; in_flight_ < kFloorWindow && !steps_.empty(); steps_.pop_front()) {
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
