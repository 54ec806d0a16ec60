#include "beside/reuser.h"

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_replace.h"
#include "fmt/format.h"
#include "fmt/ranges.h"

namespace nsctl::test {
namespace {

std::vector<Object> OneOfEachType(const std::string& ns) {
  std::vector<Object> content = E2eContent(ns);
  const auto repeats = std::ranges::unique(content, {}, &Object::collection);
  content.erase(repeats.begin(), repeats.end());
  // A whole manager makes the account "default" itself.
  for (Object& object : content) {
    if (object.name() == "default") object = object.With("/metadata/name", "tester");
  }
  return content;
}

}  // namespace

Reuser::Reuser(const ClusterConfig& cluster)
    : client_(cluster),
      operations_(client_.loop().connection()),
      watch_(client_.loop().connection(),
             [this](const bench::NamespaceEvent& event) { OnEvent(event); }) {
  client_.loop().RunUntil([this] { return watching_; });
}

void Reuser::Create(const std::vector<std::string>& names) {
  std::vector<Object> namespaces;
  std::vector<Object> content;
  for (const std::string& ns : names) {
    namespaces.push_back(Namespace(ns));
    std::ranges::move(OneOfEachType(ns), std::back_inserter(content));
  }
  client_.CreateAll(namespaces);
  client_.CreateAll(content);
}

void Reuser::Reuse(const std::vector<std::string>& names,
                   const std::function<void()>& start_deleting, std::function<void(int)> on_gone) {
  awaited_ = {names.begin(), names.end()};
  gone_ = 0;
  bool stalled = false;
  Handle watchdog;
  const auto rewind = [&] {
    watchdog = operations_.connection().clock->Schedule(2 * kPatience, [&] { stalled = true; });
  };
  on_gone_ = [&](int gone) {
    rewind();
    on_gone(gone);
  };
  rewind();
  start_deleting();
  client_.loop().RunUntil([&] { return stalled || (awaited_.empty() && in_flight_ == 0); });
  on_gone_ = nullptr;
  if (stalled) {
    throw std::runtime_error(
        fmt::format("these never went: {}", fmt::join(std::exchange(awaited_, {}), " ")));
  }
}

void Reuser::OnEvent(const bench::NamespaceEvent& event) {
  watching_ = true;
  if (!event.gone || awaited_.erase(event.name) == 0) return;
  on_gone_(++gone_);
  reused_.push_back(event.name);
  Post(Namespace(event.name), [this, ns = event.name] {
    for (const Object& object : OneOfEachType(ns)) Post(object, [] {});
  });
}

void Reuser::Post(const Object& object, const std::function<void()>& then) {
  const auto on_reply = [this, object, then](const Reply& reply) {
    if (reply.ok()) {
      then();
    } else if (reply.status == 409) {
      leaked_.push_back(object.path());
    } else if (reply.body.find("NamespaceTerminating") != std::string::npos) {
      // Admission's cache still holds the first life.
      Post(object, then);
    } else {
      throw std::runtime_error(fmt::format("{}: {} {}", object.path(), reply.status, reply.body));
    }
    --in_flight_;
    SendMore();
  };
  queued_.emplace_back([this, object, on_reply] {
    operations_.Send(JsonRequest(Method::kPost, object.collection, object.body), on_reply);
  });
  SendMore();
}

// Newest first: under a backlog, the name just freed is the one that a stray delete can still hit.
void Reuser::SendMore() {
  constexpr int kMostInFlight = 32;
  while (in_flight_ < kMostInFlight && !queued_.empty()) {
    ++in_flight_;
    queued_.back()();
    queued_.pop_back();
  }
}

std::map<std::string, std::vector<std::string>> Reuser::Lost() {
  std::set<std::string> intact;
  for (const Object& sample : OneOfEachType("any")) {
    const auto in = [&](const std::string& scope) {
      return absl::StrReplaceAll(sample.collection, {{"/namespaces/any", scope}});
    };
    for (const boost::json::value& item : client_.ListMetadata(in(""))) {
      if (!StringAt(item, "/metadata/deletionTimestamp").empty()) continue;
      intact.insert(in("/namespaces/" + StringAt(item, "/metadata/namespace")) + "/" +
                    StringAt(item, "/metadata/name"));
    }
  }
  std::map<std::string, std::vector<std::string>> lost;
  for (const std::string& ns : reused_) {
    for (const Object& object : OneOfEachType(ns)) {
      if (!intact.contains(object.path())) lost[ns].push_back(object.path());
    }
  }
  return lost;
}

}  // namespace nsctl::test
