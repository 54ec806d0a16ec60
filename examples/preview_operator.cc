// An operator for preview environments: preview_operator CONFIG_FILE MAX_AGE_SECONDS [URGENT_NAME]
//
// It deletes the namespaces labelled "preview" once they are too old. Each has a DNS record, here a
// ConfigMap of its name in the namespace "dns", which must go before that name is free again.
#include <boost/asio.hpp>
#include <iostream>
#include <set>

#include "absl/strings/numbers.h"
#include "nsctl/asio.h"
#include "nsctl/asio_client.h"
#include "nsctl/asio_step.h"
#include "nsctl/settings.h"
#include "nsctl/text.h"

namespace asio = boost::asio;
using namespace std::chrono_literals;

static int Fail(const absl::Status& status) {
  std::cerr << nsctl::text::Printable(status.ToString()) << '\n';
  return 1;
}

// It may run more than once, so a record that has gone already is a success.
static asio::awaitable<absl::Status> RemoveRecord(nsctl::Client client, nsctl::NamespaceRef ns) {
  const nsctl::Resource records{"v1", "configmaps"};
  auto status = co_await AsyncDelete(client, records, "dns", ns.name, "", asio::use_awaitable);
  co_return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

static asio::awaitable<void> EndOldPreviews(nsctl::Client client, nsctl::Controller& controller,
                                            nsctl::Duration max_age, std::string urgent) {
  const nsctl::Resource namespaces{"v1", "namespaces"};
  const nsctl::ListOptions previews{.label_selector = "preview"};
  std::set<std::string> asked;
  for (asio::steady_timer pause(co_await asio::this_coro::executor);;) {
    const auto list = co_await AsyncList(client, namespaces, previews, asio::use_awaitable);
    if (!list.ok()) Fail(list.status());
    for (std::size_t i = 0; list.ok() && list->server_time && i < list->items.size(); ++i) {
      const nsctl::Object& ns = list->items[i];
      const bool is_old = ns.created && *list->server_time - *ns.created >= max_age;
      const bool is_due = ns.name == urgent || (is_old && !ns.terminating);
      if (!is_due || !asked.insert(ns.uid).second) continue;
      using enum nsctl::DeletePriority;
      AsyncDelete(controller, ns.name, ns.uid, /*patience=*/0s, ns.name == urgent ? kUrgent : kLow,
                  asio::bind_executor(pause.get_executor(), [&asked, uid = ns.uid](auto result) {
                    asked.erase(uid);
                    if (!result.ok()) Fail(result.status());
                    if (result.ok()) std::cerr << result->name << " is gone\n";
                  }));
    }
    pause.expires_after(5s);
    co_await pause.async_wait(asio::use_awaitable);
  }
}

int main(int argc, char** argv) {
  unsigned max_age = 0;
  if (argc < 3 || argc > 4 || !absl::SimpleAtoi(argv[2], &max_age)) {
    return Fail(absl::InvalidArgumentError("give CONFIG_FILE MAX_AGE_SECONDS [URGENT_NAME]"));
  }
  auto settings = nsctl::ReadSettings(argv[1]);
  if (!settings.ok()) return Fail(settings.status());
  asio::io_context io;
  const auto cluster = nsctl::LoadKubeconfig();
  const auto connection = cluster.ok() ? Connect(io.get_executor(), *cluster) : cluster.status();
  if (!connection.ok()) return Fail(connection.status());

  const nsctl::Client client(*connection);
  settings->controller.clean_up_steps.push_back(
      {.finalizer = "previews.example.com/dns-record",
       .label_selector = "preview",
       .run = nsctl::SpawnOn(io.get_executor(), std::bind_front(RemoveRecord, client))});
  const auto controller = nsctl::Controller::Start(*connection, settings->controller);
  if (!controller.ok()) return Fail(controller.status());
  co_spawn(io, EndOldPreviews(client, **controller, max_age * 1s, argc > 3 ? argv[3] : ""),
           asio::detached);
  io.run();
}
