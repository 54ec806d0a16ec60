#include "support/relay.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <ctime>
#include <deque>
#include <limits>
#include <stdexcept>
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
  DelayLine(std::shared_ptr<Tcp::socket> from, std::shared_ptr<Tcp::socket> to,
            const std::atomic<Duration>& delay)
      : from_(std::move(from)), to_(std::move(to)), delay_(delay), timer_(to_->get_executor()) {}

  void Read() {
    from_->async_read_some(boost::asio::buffer(buffer_),
                           [this, self = shared_from_this()](error_code error, std::size_t size) {
                             chunks_.push_back({std::chrono::steady_clock::now() + delay_.load(),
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
    if (chunks_.front().due <= std::chrono::steady_clock::now()) return Write();
    timer_.expires_at(chunks_.front().due);
    timer_.async_wait([this, self = shared_from_this()](error_code) { Write(); });
  }

  void Write() {
    if (chunks_.front().bytes.empty()) {
      error_code ignored;
      to_->shutdown(Tcp::socket::shutdown_send, ignored);
      return;
    }
    // All that is due leaves in one write.
    const TimePoint now = std::chrono::steady_clock::now();
    while (chunks_.size() > 1 && chunks_[1].due <= now && !chunks_[1].bytes.empty()) {
      chunks_[1].bytes.insert(0, chunks_.front().bytes);
      chunks_.pop_front();
    }
    // If the receiver has left, the other direction passes that on.
    boost::asio::async_write(*to_, boost::asio::buffer(chunks_.front().bytes),
                             [this, self = shared_from_this()](error_code, std::size_t) {
                               chunks_.pop_front();
                               if (!chunks_.empty()) WriteWhenDue();
                             });
  }

  std::shared_ptr<Tcp::socket> from_;
  std::shared_ptr<Tcp::socket> to_;
  const std::atomic<Duration>& delay_;
  boost::asio::steady_timer timer_;
  std::array<char, 65536> buffer_{};
  std::deque<Chunk> chunks_;
};

}  // namespace

struct Relay::Server {
  void Accept() {
    acceptor.async_accept([this](error_code error, Tcp::socket accepted) {
      if (!error && open >= most) {
        ++refused;
      } else if (!error) {
        ++open;
        Join({new Tcp::socket(std::move(accepted)), [this](const Tcp::socket* socket) {
                delete socket;
                --open;
              }});
      }
      Accept();
    });
  }

  void Join(const std::shared_ptr<Tcp::socket>& client) {
    const auto server = std::make_shared<Tcp::socket>(context);
    error_code error;
    server->connect(upstream, error);
    if (error) return;
    client->set_option(Tcp::no_delay(true), error);
    server->set_option(Tcp::no_delay(true), error);
    std::make_shared<DelayLine>(client, server, request_delay)->Read();
    std::make_shared<DelayLine>(server, client, reply_delay)->Read();
  }

  Tcp::endpoint upstream;
  std::atomic<Duration> request_delay;
  std::atomic<Duration> reply_delay;
  std::atomic<int> most = std::numeric_limits<int>::max();
  std::atomic<int> open = 0;
  std::atomic<int> refused = 0;
  boost::asio::io_context context{1};
  Tcp::acceptor acceptor{context, {boost::asio::ip::address_v4::loopback(), 0}};
  std::thread thread;
};

Relay::Relay(const ClusterConfig& cluster, Duration round_trip)
    : config_(cluster), server_(std::make_unique<Server>()) {
  const std::size_t port_at = cluster.server.rfind(':') + 1;
  server_->upstream = Tcp::endpoint(boost::asio::ip::address_v4::loopback(),
                                    std::stoi(cluster.server.substr(port_at)));
  server_->request_delay = server_->reply_delay = round_trip / 2;
  config_.server =
      cluster.server.substr(0, port_at) + std::to_string(server_->acceptor.local_endpoint().port());
  server_->Accept();
  server_->thread = std::thread([this] { server_->context.run(); });
}

Relay::~Relay() { Freeze(); }

void Relay::SetReplyDelay(Duration delay) { server_->reply_delay = delay; }

void Relay::SetMostConnections(int most) { server_->most = most; }
int Relay::open_connections() const { return server_->open; }
int Relay::refused_connections() const { return server_->refused; }

Duration Relay::CpuTime() const {
  clockid_t clock{};
  timespec used{};
  if (pthread_getcpuclockid(server_->thread.native_handle(), &clock) != 0 ||
      clock_gettime(clock, &used) != 0) {
    throw std::runtime_error("cannot read the relay's processor time");
  }
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

void Relay::Freeze() {
  server_->context.stop();
  if (server_->thread.joinable()) server_->thread.join();
}

}  // namespace nsctl::test
