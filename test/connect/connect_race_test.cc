#include "net/http/connect_race.h"

#include <gtest/gtest.h>

#include <boost/asio/io_context.hpp>

namespace nsctl::test {
namespace {

class Addresses : public testing::Test {
 protected:
  using Tcp = http::ConnectRace::Tcp;

  Addresses() {
    for (Tcp::acceptor* port : {&silent_, &refusing_}) port->bind(any_port_);
    // With its backlog full, a port ignores further connections.
    silent_.listen(0);
    filler_.connect(silent_.local_endpoint());
  }

  // The port that was reached, or the error. Returns only once nothing of the race is left.
  std::string Race(std::deque<Tcp::endpoint> addresses, bool cancel = false) {
    std::string result;
    const auto race = std::make_shared<http::ConnectRace>(
        io_.get_executor(), std::move(addresses), [&](auto error, Tcp::socket& socket) {
          result += error ? error.message() : std::to_string(socket.remote_endpoint().port());
        });
    race->Start();
    if (cancel) race->Cancel();
    io_.restart();
    io_.run();
    return result;
  }

  boost::asio::io_context io_;
  const Tcp::endpoint any_port_{boost::asio::ip::address_v4::loopback(), 0};
  Tcp::acceptor live_{io_, any_port_};
  Tcp::acceptor silent_{io_, Tcp::v4()};
  Tcp::acceptor refusing_{io_, Tcp::v4()};
  Tcp::socket filler_{io_};
};

TEST_F(Addresses, OneThatIsSilentOrRefusesIsPassedOver) {
  const Tcp::endpoint live = live_.local_endpoint();
  const Tcp::endpoint silent = silent_.local_endpoint();
  const Tcp::endpoint refusing = refusing_.local_endpoint();
  EXPECT_EQ(Race({silent, refusing, live}), std::to_string(live.port()));
  EXPECT_EQ(Race({live, silent}), std::to_string(live.port()));
  EXPECT_EQ(Race({refusing, refusing}), "Connection refused");
  EXPECT_EQ(Race({silent, live}, /*cancel=*/true), "Operation canceled");
  EXPECT_EQ(Race({live}, /*cancel=*/true), "Operation canceled");
}

}  // namespace
}  // namespace nsctl::test
