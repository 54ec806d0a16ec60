#include "arena/arena.h"

#include <cmath>
#include <stdexcept>

#include "common/statistics.h"
#include "fmt/format.h"

namespace nsctl::bench {
namespace {

void RequireDeleted(const std::string& name, const Reply& reply) {
  if (!reply.ok())
    throw std::runtime_error(fmt::format("cannot delete {}: {}", name, ErrorText(reply)));
}

}  // namespace

Arena::Arena(Client& client)
    : client_(client),
      watch_(client.operations().connection(),
             [this](const NamespaceEvent& event) { OnEvent(event); }) {
  if (!client_.RunUntil([this] { return watching_; }, std::chrono::minutes(5)))
    throw std::runtime_error("cannot watch namespaces: the server sent no event");
}

void Arena::Delete(const std::vector<std::string>& names, double per_second) {
  const TimePoint start = client_.Now();
  client_.SendAll(
      names.size(),
      [&](std::size_t i) {
        if (per_second > 0)
          client_.Pause(start + FromSeconds(static_cast<double>(i) / per_second) - client_.Now());
        return Begin(names[i]);
      },
      [&](std::size_t i, const Reply& reply) { RequireDeleted(names[i], reply); });
}

void Arena::StartDeleting(const std::string& name) {
  client_.operations().SendUntilAdmitted(
      Begin(name), [name](const Reply& reply) { RequireDeleted(name, reply); });
}

Request Arena::Begin(const std::string& name) {
  if (deletions_.empty()) first_sent_at_ = client_.Now();
  deletions_[name].sent_at = client_.Now();
  return JsonRequest(Method::kDelete, "/api/v1/namespaces/" + name);
}

void Arena::OnEvent(const NamespaceEvent& event) {
  watching_ = true;
  const auto found = deletions_.find(event.name);
  if (!event.gone || found == deletions_.end() || found->second.gone_at) return;
  found->second.gone_at = client_.Now();
  gone_after_.push_back(Seconds(client_.Now() - first_sent_at_));
}

bool Arena::AwaitGone(Duration longest_silence) {
  while (gone() < deletions_.size()) {
    const std::size_t before = gone();
    if (!client_.RunUntil([&] { return gone() > before; }, longest_silence)) return false;
  }
  return true;
}

Result::Run Arena::Measure(std::optional<std::int64_t> requests) const {
  Result::Run run{.gone_after = gone_after_};
  const auto set = [&](const char* name, auto value) {
    run.figures[name] = std::round(static_cast<double>(value) * 1e6) / 1e6;
  };
  set("unfinished_namespaces", deletions_.size() - gone());
  if (gone() < deletions_.size()) return run;

  std::vector<double> lags;
  lags.reserve(gone());
  for (const auto& [name, deletion] : deletions_)
    lags.push_back(Seconds(*deletion.gone_at - deletion.sent_at));
  const Summary lag = Summarize(lags);
  const auto namespaces = static_cast<double>(gone());
  set("seconds", gone_after_.back());
  set("namespaces_per_second", namespaces / gone_after_.back());
  set("lag_p50_seconds", lag.median);
  set("lag_p90_seconds", lag.p90);
  set("lag_p99_seconds", lag.p99);
  set("lag_max_seconds", lag.max);
  if (requests) {
    set("requests", *requests);
    set("requests_per_namespace", static_cast<double>(*requests) / namespaces);
  }
  return run;
}

}  // namespace nsctl::bench
