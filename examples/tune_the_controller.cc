// Tries two configs on a simulated cluster, in virtual time, and compares what they cost.
#include <chrono>
#include <iostream>
#include <memory>
#include <string>

#include "nsctl/controller.h"
#include "nsctl/fake/api_server.h"
#include "nsctl/fake/virtual_clock.h"

namespace {

using namespace std::chrono_literals;

absl::Status DeleteABurst(const std::string& label, nsctl::ControllerConfig config) {
  const auto clock = std::make_shared<nsctl::fake::VirtualClock>();
  nsctl::fake::ApiServer server(clock, {.cost = nsctl::fake::TwoCoreLoopbackCost()});
  absl::Status seeded;
  for (int i = 0; i < 100; ++i) {
    const std::string name = "test-" + std::to_string(i);
    seeded.Update(server.CreateE2eNamespace(name));
    seeded.Update(server.DeleteNamespace(name));
  }
  if (!seeded.ok()) return seeded;

  // The fake has no other namespace controller to guard against.
  config.guard_reused_names = false;
  // Start refuses a config that makes no sense, and names the field.
  const auto controller = nsctl::Controller::Start(server.Connect(), config);
  if (!controller.ok()) return controller.status();

  const nsctl::TimePoint start = clock->Now();
  if (!clock->RunUntil([&] { return server.CountTerminatingNamespaces() == 0; })) {
    return absl::DeadlineExceededError(label + ": namespaces remain");
  }
  std::cout << label << ": " << (clock->Now() - start) / 1ms << " ms simulated, "
            << server.CountRequests() << " requests\n";
  // A controller stops, and frees itself, only while its clock runs.
  (*controller)->Stop();
  clock->RunFor(1s);
  return server.CountLeakedObjects() == 0 ? absl::OkStatus()
                                          : absl::InternalError(label + ": objects leaked");
}

}  // namespace

int main() {
  // For a small control plane that others depend on.
  nsctl::ControllerConfig gentle;
  gentle.workers = 4;
  gentle.parallel_deletes = 2;
  gentle.client.qps = 50;
  gentle.client.burst = 100;
  gentle.backoff.max = 15min;

  absl::Status status = DeleteABurst("defaults", {});
  status.Update(DeleteABurst("gentle", gentle));
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
