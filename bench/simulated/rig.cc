#include "simulated/rig.h"

#include <stdexcept>

#include "fmt/format.h"

namespace nsctl::bench {

void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

Rig::Rig(const fake::ServerConfig& server, const Entrant& entrant)
    : server_(clock_, server), script_({.clock = clock_}) {
  server_.OnChange([this](const fake::ObjectChanged& change) {
    if (change.resource == "namespaces" && change.kind == fake::ObjectChanged::Kind::kRemoved)
      RecordGone(change.name);
  });
  Observer* observer = this;
  if (const auto* stock = std::get_if<StockConfig>(&entrant)) {
    stock_ = std::make_unique<StockModel>(Metered(server_.Connect(), busy_), *stock, observer);
  } else {
    ControllerConfig config = std::get<ControllerConfig>(entrant);
    config.random_seed = server.seed;
    // It runs alone here.
    config.guard_reused_names = false;
    auto started = Controller::Start(
        Metered(server_.Connect({.audit_with_hold = config.hold}), busy_), config, observer);
    Must(started.status());
    nsctl_ = *std::move(started);
  }
  clock_->RunFor(std::chrono::seconds(1));
}

Rig::~Rig() {
  server_.OnChange(nullptr);
  Stop();
}

void Rig::Delete(const std::string& ns) {
  if (!first_deleted_at_) first_deleted_at_ = clock_->Now();
  deletions_[ns] = {.deleted_at = clock_->Now()};
  Must(server_.DeleteNamespace(ns));
}

void Rig::DeleteAll(const std::vector<std::string>& names, double per_second) {
  clock_->RunFor(std::chrono::seconds(1));
  for (const std::string& ns : names) {
    Delete(ns);
    if (per_second > 0) clock_->RunFor(FromSeconds(1 / per_second));
  }
}

void Rig::OnPassStarted(const PassStarted& event) {
  if (const auto found = deletions_.find(event.ns.name);
      found != deletions_.end() && event.pass == 1) {
    found->second.first_pass_at = clock_->Now();
  }
}

void Rig::RecordGone(std::string_view ns) {
  const auto [deleted_at, first_pass_at] = deletions_.extract(deletions_.find(ns)).mapped();
  lags_.push_back(Seconds(first_pass_at.value() - deleted_at));
  works_.push_back(Seconds(clock_->Now() - first_pass_at.value()));
  lifetimes_.push_back(Seconds(clock_->Now() - deleted_at));
  gone_after_.push_back(Seconds(clock_->Now() - first_deleted_at_.value()));
}

void Rig::Await(std::size_t count) {
  if (!clock_->RunUntil([&] { return lifetimes_.size() >= count; }, std::chrono::hours(48))) {
    throw std::runtime_error(
        fmt::format("only {} of {} namespaces went", lifetimes_.size(), count));
  }
}

Measured Rig::Finish(std::size_t count) {
  Await(count);
  if (const std::int64_t leaked = server_.CountLeakedObjects(); leaked > 0) {
    throw std::runtime_error(fmt::format("{} objects leaked", leaked));
  }
  if (!server_.violations().empty()) throw std::runtime_error(server_.violations().front().message);
  return {.seconds = Seconds(clock_->Now() - first_deleted_at_.value()),
          .lag = Summarize(lags_),
          .work = Summarize(works_),
          .lifetime = Summarize(lifetimes_),
          .requests_per_namespace =
              static_cast<double>(server_.CountRequests()) / static_cast<double>(count),
          .controller_seconds = Seconds(*busy_)};
}

void Rig::Stop() {
  stock_.reset();
  nsctl_.reset();
  clock_->RunFor(Duration::zero());
}

}  // namespace nsctl::bench
