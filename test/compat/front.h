// What a check needs and the fake lacks. Never edit this to make a test pass.
#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <thread>

#include "nsctl/fake/http_server.h"

namespace compat {

// Tells the version, allows everything but watching content, and passes other reads to the fake.
class Front {
 public:
  explicit Front(nsctl::fake::HttpServer& server) : server_(server) {
    Accept();
    thread_ = std::jthread([this] { io_.run(); });
  }
  ~Front() { io_.stop(); }

  const std::string& url() const { return url_; }

 private:
  using Tcp = boost::asio::ip::tcp;

  void Accept() {
    acceptor_.async_accept([this](boost::system::error_code error, Tcp::socket socket) {
      namespace http = boost::beast::http;
      boost::beast::flat_buffer buffer;
      http::request<http::string_body> request;
      if (!error) http::read(socket, buffer, request, error);
      if (!error) {
        const nsctl::fake::Reply reply = Answer(std::string(request.target()), request.body());
        http::response<http::string_body> response(http::int_to_status(reply.status), 11,
                                                   reply.body);
        response.keep_alive(false);
        response.prepare_payload();
        http::write(socket, response, error);
      }
      Accept();
    });
  }

  nsctl::fake::Reply Answer(const std::string& target, const std::string& body) {
    if (target.starts_with("/version")) {
      return {200, R"({"major":"1","minor":"34","gitVersion":"v1.34.3"})"};
    }
    if (target.find("/selfsubjectaccessreviews") != std::string::npos) {
      const bool allowed = body.find(R"("watch")") == std::string::npos ||
                           body.find(R"("namespaces")") != std::string::npos;
      return {201, allowed ? R"({"status":{"allowed":true}})" : R"({"status":{"allowed":false}})"};
    }
    nsctl::fake::Reply reply;
    server_.With([&](auto& api) { reply = api.Call(nsctl::Method::kGet, target); });
    return reply;
  }

  nsctl::fake::HttpServer& server_;
  boost::asio::io_context io_;
  Tcp::acceptor acceptor_{io_, {boost::asio::ip::address_v4::loopback(), 0}};
  const std::string url_ = "http://127.0.0.1:" + std::to_string(acceptor_.local_endpoint().port());
  std::jthread thread_;
};

}  // namespace compat
