#include "support/relay.h"

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <deque>
#include <string>
#include <thread>
#include <utility>

namespace nsctl::test {
namespace {

using Tcp = boost::asio::ip::tcp;
using boost::system::error_code;

// One direction of a connection. It lives as long as it has an operation pending.
class DelayLine : public std::enable_shared_from_this<DelayLine> {
 public:
  DelayLine(std::shared_ptr<Tcp::socket> from, std::shared_ptr<Tcp::socket> to, Duration delay)
      : from_(std::move(from)), to_(std::move(to)), delay_(delay), timer_(to_->get_executor()) {}

  void Read() {
    from_->async_read_some(boost::asio::buffer(buffer_),
                           [this, self = shared_from_this()](error_code error, std::size_t size) {
                             chunks_.push_back({std::chrono::steady_clock::now() + delay_,
                                                std::string(buffer_.data(), size)});
                             if (chunks_.size() == 1) WriteWhenDue();
                             if (!error) Read();
                           });
  }

 private:
  struct Chunk {
    TimePoint due;
    // Empty at the end of the stream.
    std::string bytes;
  };

  void WriteWhenDue() {
    timer_.expires_at(chunks_.front().due);
    timer_.async_wait([this, self = shared_from_this()](error_code error) {
      if (chunks_.front().bytes.empty()) {
        to_->shutdown(Tcp::socket::shutdown_send, error);
        return;
      }
      // If the receiver has left, the other direction passes that on.
      boost::asio::async_write(*to_, boost::asio::buffer(chunks_.front().bytes),
                               [this, self](error_code, std::size_t) {
                                 chunks_.pop_front();
                                 if (!chunks_.empty()) WriteWhenDue();
                               });
    });
  }

  std::shared_ptr<Tcp::socket> from_;
  std::shared_ptr<Tcp::socket> to_;
  Duration delay_;
  boost::asio::steady_timer timer_;
  std::array<char, 65536> buffer_{};
  std::deque<Chunk> chunks_;
};

}  // namespace

struct Relay::Server {
  void Accept() {
    acceptor.async_accept([this](error_code error, Tcp::socket accepted) {
      if (!error) Join(std::make_shared<Tcp::socket>(std::move(accepted)));
      Accept();
    });
  }

  void Join(const std::shared_ptr<Tcp::socket>& client) {
    const auto server = std::make_shared<Tcp::socket>(context);
    error_code error;
    server->connect(upstream, error);
    if (error) return;
    for (const auto& [from, to] : {std::pair(client, server), std::pair(server, client)}) {
      to->set_option(Tcp::no_delay(true), error);
      std::make_shared<DelayLine>(from, to, one_way)->Read();
    }
  }

  Tcp::endpoint upstream;
  Duration one_way{};
  boost::asio::io_context context;
  Tcp::acceptor acceptor{context, {boost::asio::ip::address_v4::loopback(), 0}};
  std::thread thread;
};

Relay::Relay(const ClusterConfig& cluster, Duration round_trip)
    : config_(cluster), server_(std::make_unique<Server>()) {
  const std::size_t port_at = cluster.server.rfind(':') + 1;
  server_->upstream = Tcp::endpoint(boost::asio::ip::address_v4::loopback(),
                                    std::stoi(cluster.server.substr(port_at)));
  server_->one_way = round_trip / 2;
  config_.server =
      cluster.server.substr(0, port_at) + std::to_string(server_->acceptor.local_endpoint().port());
  server_->Accept();
  server_->thread = std::thread([this] { server_->context.run(); });
}

Relay::~Relay() { Freeze(); }

void Relay::Freeze() {
  server_->context.stop();
  if (server_->thread.joinable()) server_->thread.join();
}

}  // namespace nsctl::test
