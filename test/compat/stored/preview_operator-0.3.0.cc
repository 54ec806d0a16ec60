// An operator for preview environments, cut down to how it ends them:
//
//   preview_operator CONFIG_FILE RECORDS_FOLDER PATIENCE_SECONDS NAMESPACE...
//
// Each preview has a DNS record, here a file, and a finalizer that keeps its Namespace until
// the record has been removed. To take that off, it needs `patch` on namespaces besides a
// controller's rights. SIGHUP takes new request limits from the config file.
#include <boost/asio.hpp>
#include <filesystem>
#include <iostream>
#include <map>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "nsctl/asio.h"
#include "nsctl/delete.h"
#include "nsctl/metrics.h"
#include "nsctl/names.h"
#include "nsctl/settings.h"
#include "nsctl/unstick.h"

namespace {

namespace asio = boost::asio;

constexpr const char* kFinalizer = "previews.example.com/dns-record";

int Fail(const absl::Status& status) {
  std::cerr << status << '\n';
  return 1;
}

class Operator final : public nsctl::Observer {
 public:
  Operator(nsctl::Connection connection, std::filesystem::path records)
      : connection_(std::move(connection)), records_(std::move(records)) {}

  // True once the namespace is gone.
  asio::awaitable<bool> End(nsctl::Controller& controller, nsctl::NamespaceRef ns,
                            nsctl::Duration patience) {
    for (bool may_retry = true;; may_retry = false) {
      const absl::StatusOr<nsctl::Explanation> result =
          co_await nsctl::AsyncDelete(controller, ns.name, ns.uid, patience, asio::use_awaitable);
      clean_ups_.erase(ns.uid);
      if (!result.ok()) {
        Fail(result.status());
        co_return false;
      }
      const std::vector<nsctl::Blocker>& blockers = result->blockers;
      // An earlier run ended between the finalize and the clean-up, or the clean-up failed.
      if (may_retry && blockers.size() == 1 && blockers[0].finalizer == kFinalizer) {
        CleanUp(ns);
        continue;
      }
      const bool gone = result->state == nsctl::Explanation::State::kAbsent;
      std::cout << ns.name << (gone ? " is gone\n" : " is stuck\n");
      for (const nsctl::Blocker& blocker : blockers) {
        std::cout << "  " << nsctl::NameOf(blocker.kind) << ' '
                  << absl::CEscape(blocker.type + "/" + blocker.name + " " + blocker.finalizer)
                  << '\n';
      }
      co_return gone;
    }
  }

 private:
  // The namespace is empty, so nothing answers to its record any more.
  void OnFinished(const nsctl::Finished& event) override {
    if (event.outcome != nsctl::Outcome::kAbandoned) CleanUp(event.ns);
  }

  // Unstick calls `remove_record` if the finalizer is there, and only then takes that off.
  void CleanUp(const nsctl::NamespaceRef& ns) {
    const auto remove_record = [file = records_ / ns.name](const nsctl::UnstickRecord&) {
      std::error_code error;
      std::filesystem::remove(file, error);
      return error ? absl::UnavailableError(error.message()) : absl::OkStatus();
    };
    const nsctl::UnstickPlan plan{ns, kFinalizer, {{"namespaces", "", ns.name, ns.uid}}};
    clean_ups_[ns.uid] = nsctl::Unstick(connection_, plan, remove_record, {}, [](auto changes) {
      if (changes.ok() && changes->front().result != nsctl::Change::Result::kFailed) return;
      Fail(changes.ok() ? absl::UnknownError(changes->front().detail) : changes.status());
    });
  }

  nsctl::Connection connection_;
  std::filesystem::path records_;
  std::map<std::string, nsctl::Handle> clean_ups_;
};

void ReloadOnSignal(asio::signal_set& signals, const char* file, nsctl::Controller& controller) {
  signals.async_wait([&signals, file, &controller](boost::system::error_code cancelled, int) {
    if (cancelled) return;
    const absl::StatusOr<nsctl::Settings> settings = nsctl::ReadSettings(file);
    absl::Status status = settings.status();
    if (status.ok()) {
      const nsctl::ClientConfig& limits = settings->controller.client;
      status = controller.SetLimits(limits.qps, limits.burst, limits.max_in_flight);
    }
    std::cerr << "new limits: " << status << '\n';
    ReloadOnSignal(signals, file, controller);
  });
}

}  // namespace

int main(int argc, char** argv) {
  int seconds = 0;
  if (argc < 5 || !absl::SimpleAtoi(argv[3], &seconds)) {
    return Fail(absl::InvalidArgumentError("give CONFIG RECORDS PATIENCE_SECONDS NAMESPACE..."));
  }
  asio::io_context io;
  asio::signal_set hangups(io, SIGHUP);
  const auto settings = nsctl::ReadSettings(argv[1], {.controller = {.only_requested = true}});
  if (!settings.ok()) return Fail(settings.status());
  const auto cluster = nsctl::LoadKubeconfig();
  if (!cluster.ok()) return Fail(cluster.status());
  // This blocks, so it comes first. It pins each name to its UID, and refuses protected ones.
  const auto plan = nsctl::PlanDeletion(*cluster, {.names = {argv + 4, argv + argc}},
                                        {settings->controller, settings->protected_namespaces});
  if (!plan.ok()) return Fail(plan.status());
  if (plan->namespaces.empty()) return 0;

  // One thread runs `io`, so everything here is on the connection's strand.
  const auto connection = nsctl::Connect(io.get_executor(), *cluster);
  if (!connection.ok()) return Fail(connection.status());
  Operator previews(*connection, argv[2]);
  const auto metrics = nsctl::Metrics::Create(settings->controller, &previews);
  const auto controller =
      nsctl::Controller::Start(*connection, settings->controller, metrics.get());
  if (!controller.ok()) return Fail(controller.status());
  ReloadOnSignal(hangups, argv[1], **controller);

  std::size_t ended = 0;
  std::size_t gone = 0;
  for (const nsctl::NamespaceRef& ns : plan->namespaces) {
    asio::co_spawn(io, previews.End(**controller, ns, std::chrono::seconds(seconds)),
                   [&](const std::exception_ptr&, bool is_gone) {
                     gone += is_gone ? 1 : 0;
                     if (++ended == plan->namespaces.size()) (*controller)->Stop();
                   });
  }
  while (ended < plan->namespaces.size() || metrics->IsHealthy()) io.run_one();
  std::cout << metrics->Scrape();
  return gone == ended ? 0 : 3;
}
