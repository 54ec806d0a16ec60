// prometheus-cpp's own Exposer cannot serve probes, and spends a thread on each idle connection.
#include "metrics_server.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <deque>
#include <string_view>
#include <thread>

namespace nsctl::cli {
namespace {

namespace asio = boost::asio;
namespace web = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

// One more ends the oldest, so idle clients can neither use up descriptors nor lock a probe out.
constexpr std::size_t kMaxVisits = 16;

using WebRequest = web::request<web::empty_body>;
using WebReply = web::response<web::string_body>;

WebReply TextReply(web::status status, std::string body,
                   const char* content_type = "text/plain; charset=utf-8") {
  WebReply reply(status, /*version=*/11, std::move(body));
  reply.set(web::field::content_type, content_type);
  reply.keep_alive(false);
  reply.prepare_payload();
  return reply;
}

WebReply ProbeReply(bool passing) {
  return passing ? TextReply(web::status::ok, "ok\n")
                 : TextReply(web::status::service_unavailable, "unavailable\n");
}

// The library has no log, so this one metric is the command's own.
std::string LogMetrics(const Log& log) {
  return "# HELP nsctl_log_lines_dropped_total Lines that standard error did not take.\n"
         "# TYPE nsctl_log_lines_dropped_total counter\n"
         "nsctl_log_lines_dropped_total " +
         std::to_string(log.DroppedLines()) + "\n";
}

WebReply Route(const WebRequest& request, Metrics& metrics, const Log& log) {
  if (request.method() != web::verb::get && request.method() != web::verb::head) {
    return TextReply(web::status::method_not_allowed, "only GET and HEAD are served\n");
  }
  const std::string_view path = request.target().substr(0, request.target().find('?'));
  if (path == "/metrics") {
    return TextReply(web::status::ok, metrics.Scrape() + LogMetrics(log),
                     "text/plain; version=0.0.4");
  }
  if (path == "/healthz") return ProbeReply(metrics.IsHealthy());
  if (path == "/readyz") return ProbeReply(metrics.IsReady());
  return TextReply(web::status::not_found, "try /metrics, /healthz or /readyz\n");
}

// One connection, for one request. It lives as long as its pending read or write.
class Visit : public std::enable_shared_from_this<Visit> {
 public:
  explicit Visit(tcp::socket socket) : socket_(std::move(socket)) {}

  void Serve(Metrics& metrics, const Log& log) {
    web::async_read(
        socket_, buffer_, request_,
        [this, self = shared_from_this(), &metrics, &log](error_code error, std::size_t) {
          if (error && error != web::error::unexpected_body) return;
          reply_ = Route(request_, metrics, log);
          if (request_.method() == web::verb::head) reply_.body().clear();
          web::async_write(socket_, reply_, [self](error_code, std::size_t) {});
        });
  }

  void End() {
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  tcp::socket socket_;
  boost::beast::flat_buffer buffer_;
  WebRequest request_;
  WebReply reply_;
};

class AsioMetricsServer final : public MetricsServer {
 public:
  AsioMetricsServer(Metrics& metrics, const Log& log) : metrics_(metrics), log_(log) {}

  ~AsioMetricsServer() override { io_.stop(); }

  // Throws boost::system::system_error.
  void Listen(const BindAddress& address) {
    error_code no_ipv6;
    // Every interface is one socket for IPv4 and IPv6, on a host that has IPv6.
    if (!address.ip) acceptor_.open(tcp::v6(), no_ipv6);
    const tcp::endpoint endpoint = address.ip ? tcp::endpoint(*address.ip, address.port)
                                   : no_ipv6  ? tcp::endpoint(tcp::v4(), address.port)
                                              : tcp::endpoint(tcp::v6(), address.port);
    if (acceptor_.is_open()) {
      acceptor_.set_option(asio::ip::v6_only(false));
    } else {
      acceptor_.open(endpoint.protocol());
    }
    acceptor_.set_option(tcp::acceptor::reuse_address(true));
    acceptor_.bind(endpoint);
    acceptor_.listen();
    port_ = acceptor_.local_endpoint().port();
    Accept();
    thread_ = std::jthread([this] { io_.run(); });
  }

  int port() const override { return port_; }

 private:
  void Accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      std::erase_if(visits_, [](const auto& visit) { return visit.expired(); });
      if (!visits_.empty() && (error || visits_.size() == kMaxVisits)) {
        visits_.front().lock()->End();
        visits_.pop_front();
      }
      if (error) {
        // Out of descriptors, accepting would fail again at once.
        pause_.expires_after(std::chrono::milliseconds(50));
        return pause_.async_wait([this](error_code) { Accept(); });
      }
      const auto visit = std::make_shared<Visit>(std::move(socket));
      visits_.push_back(visit);
      visit->Serve(metrics_, log_);
      Accept();
    });
  }

  Metrics& metrics_;
  const Log& log_;
  asio::io_context io_;
  tcp::acceptor acceptor_{io_};
  asio::steady_timer pause_{io_};
  std::deque<std::weak_ptr<Visit>> visits_;
  int port_ = 0;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::Start(const BindAddress& address,
                                                                    Metrics& metrics,
                                                                    const Log& log) {
  try {
    auto server = std::make_unique<AsioMetricsServer>(metrics, log);
    server->Listen(address);
    return server;
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError("metrics.bind_address: cannot listen on port " +
                                  std::to_string(address.port) + ": " + error.code().message());
  }
}

}  // namespace nsctl::cli
