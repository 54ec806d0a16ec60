#include "arena/client.h"

#include <algorithm>
#include <exception>
#include <optional>

#include "stock/stock_client.h"

namespace nsctl::bench {

bool Client::RunUntil(const std::function<bool()>& done, Duration limit) {
  const TimePoint start = Now();
  while (!done()) {
    if (check_) check_();
    const Duration left = limit - (Now() - start);
    if (left <= Duration::zero()) return false;
    bool woken = false;
    const Handle timer = loop_.connection().clock->Schedule(
        check_ ? std::min<Duration>(left, std::chrono::milliseconds(100)) : left,
        [&] { woken = true; });
    loop_.RunUntil([&] { return woken || done(); });
  }
  return true;
}

void Client::Pause(Duration delay) {
  RunUntil([] { return false; }, delay);
}

void Client::SendAll(std::size_t count, const std::function<Request(std::size_t)>& make,
                     const std::function<void(std::size_t, const Reply&)>& on_reply, int parallel) {
  int in_flight = 0;
  std::exception_ptr failure;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const std::exception&) {
      if (!failure) failure = std::current_exception();
    }
  };
  for (std::size_t i = 0; i < count && !failure; ++i) {
    attempt([&] {
      if (check_) check_();
      operations_.SendUntilAdmitted(make(i), [&, i](const Reply& reply) {
        --in_flight;
        attempt([&] { on_reply(i, reply); });
      });
      ++in_flight;
    });
    loop_.RunUntil([&] { return in_flight < parallel; });
  }
  loop_.RunUntil([&] { return in_flight == 0; });
  if (failure) std::rethrow_exception(failure);
}

Reply Client::Send(const Request& request) {
  Reply result;
  SendAll(
      1, [&](std::size_t) { return request; },
      [&](std::size_t, const Reply& reply) { result = reply; });
  return result;
}

int CountNamespacedTypes(Client& client) {
  std::optional<int> count;
  StockClient stock(client.operations().connection(), {});
  stock.Discover([&](const std::shared_ptr<const StockDiscovery>& found) {
    count = static_cast<int>(found->types.size());
  });
  client.RunUntil([&] { return count.has_value(); }, std::chrono::minutes(2));
  return count.value_or(0);
}

}  // namespace nsctl::bench
