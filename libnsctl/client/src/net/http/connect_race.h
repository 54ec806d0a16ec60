// Connects to whichever of a host's addresses answers first.
#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>
#include <functional>
#include <list>
#include <memory>

namespace nsctl::http {
// It is compiled for the library's Boost and for the host's, which must not share a symbol.
inline namespace NSCTL_BOOST_COPY {

// As in RFC 8305, an address that is slow to answer stays in the race while the next joins it.
class ConnectRace : public std::enable_shared_from_this<ConnectRace> {
 public:
  using Tcp = boost::asio::ip::tcp;
  // Gets the first connection, or the last error.
  using Done = std::function<void(boost::system::error_code, Tcp::socket&)>;

  // `addresses` must not be empty.
  ConnectRace(const boost::asio::any_io_executor& strand, std::deque<Tcp::endpoint> addresses,
              Done done)
      : head_start_(strand), waiting_(std::move(addresses)), done_(std::move(done)) {}

  // `done` runs once, and never before this has returned.
  void Start();
  // Makes the race fail, unless it is over.
  void Cancel();

 private:
  void OnAttemptEnded(std::list<Tcp::socket>::iterator attempt, boost::system::error_code error);

  boost::asio::steady_timer head_start_;
  std::deque<Tcp::endpoint> waiting_;
  std::list<Tcp::socket> attempts_;
  Done done_;
};

}  // namespace NSCTL_BOOST_COPY
}  // namespace nsctl::http
