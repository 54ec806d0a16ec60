#include "controller/blocker_polls.h"

#include "controller/survey.h"

namespace nsctl::core {
namespace {

constexpr Duration kShortestPoll = std::chrono::seconds(3);
// A costly poll runs less often, so that a type never draws more than this.
constexpr Duration kPollTimePerRequest = std::chrono::seconds(1);

}  // namespace

Handle BlockerPolls::Subscribe(const TypeRef& type, const std::string& ns,
                               std::function<void()> on_empty) {
  std::erase_if(polls_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Poll> poll = polls_[type->Name()].lock();
  if (!poll) {
    polls_[type->Name()] = poll = std::make_shared<Poll>();
    ReadAfter(*poll, kShortestPoll);
  }
  // Its preferred version may have changed.
  poll->type = type;
  const auto place = poll->subscribers.emplace(ns, std::move(on_empty));
  return Handle([poll, place] { poll->subscribers.erase(place); });
}

void BlockerPolls::ReadAfter(Poll& poll, Duration delay) {
  poll.activity = context_.clock.Schedule(delay, [this, &poll] { Read(poll); });
}

void BlockerPolls::Read(Poll& poll) {
  const auto names = std::make_shared<std::vector<std::string>>();
  for (const auto& [ns, unused] : poll.subscribers) {
    if (names->empty() || names->back() != ns) names->push_back(ns);
  }
  poll.activity = RunSurvey(
      context_, planner_, {.type = poll.type, .namespaces = names, .lane = Lane::kBackground},
      [&poll, names](std::size_t index, absl::StatusOr<Tally> tally) {
        if (!tally.ok() || tally->objects > 0) return;
        for (auto [next, end] = poll.subscribers.equal_range((*names)[index]); next != end;
             ++next) {
          next->second();
        }
      },
      [this, &poll](std::int64_t cost) {
        ReadAfter(poll, std::max(kShortestPoll, cost * kPollTimePerRequest));
      });
}

}  // namespace nsctl::core
