#include "support/https_mock.h"

#include <sys/socket.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <list>
#include <thread>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "fmt/format.h"
#include "support/certificate.h"
#include "support/process.h"

namespace nsctl::test {

struct HttpsMock::Server {
  using Tcp = boost::asio::ip::tcp;

  struct Peer {
    Tcp::socket socket;
    std::thread thread;
  };

  void Accept() {
    while (true) {
      boost::system::error_code error;
      Tcp::socket socket = acceptor.accept(error);
      if (error) return;
      Peer& peer = peers.emplace_back(Peer{std::move(socket)});
      peer.thread = std::thread([this, &peer] {
        Serve(peer.socket);
        shutdown(peer.socket.native_handle(), SHUT_RDWR);
      });
    }
  }

  void Serve(Tcp::socket& socket) {
    namespace wire = boost::beast::http;
    boost::asio::ssl::stream<Tcp::socket&> stream(socket, tls);
    boost::beast::flat_buffer buffer;
    boost::system::error_code error;
    stream.handshake(boost::asio::ssl::stream_base::server, error);
    while (!error) {
      wire::request<wire::string_body> request;
      wire::read(stream, buffer, request, error);
      if (error) return;
      const std::pair<std::string, std::string> target =
          absl::StrSplit(std::string(request.target()), absl::MaxSplits('?', 1));
      MockReply reply = handler(
          {std::string(request.method_string()), target.first, target.second, request.body()});

      wire::response<wire::string_body> response;
      response.result(reply.status);
      response.set(wire::field::content_type, reply.content_type);
      response.body() = std::move(reply.body);
      response.prepare_payload();
      wire::write(stream, response, error);
    }
  }

  Handler handler;
  KeyPair keys = MakeLoopbackKeyPair();
  int port = FreePort();
  boost::asio::io_context context;
  boost::asio::ssl::context tls{boost::asio::ssl::context::tls_server};
  Tcp::acceptor acceptor{context};
  std::thread accepting;
  // Belongs to the accepting thread while that runs.
  std::list<Peer> peers;
};

HttpsMock::HttpsMock(Handler handler) : server_(std::make_unique<Server>()) {
  server_->handler = std::move(handler);
  server_->tls.use_certificate_chain(boost::asio::buffer(server_->keys.certificate_pem));
  server_->tls.use_private_key(boost::asio::buffer(server_->keys.key_pem),
                               boost::asio::ssl::context::pem);
  Start();
}

HttpsMock::~HttpsMock() { Stop(); }

void HttpsMock::Start() {
  if (server_->accepting.joinable()) return;
  const Server::Tcp::endpoint endpoint(boost::asio::ip::address_v4::loopback(), server_->port);
  server_->acceptor = Server::Tcp::acceptor(server_->context, endpoint);
  server_->accepting = std::thread([this] { server_->Accept(); });
}

void HttpsMock::Stop() {
  if (!server_->accepting.joinable()) return;
  // Unlike close, shutdown wakes a thread that is blocked on the socket.
  shutdown(server_->acceptor.native_handle(), SHUT_RDWR);
  server_->accepting.join();
  server_->acceptor.close();
  for (Server::Peer& peer : server_->peers) shutdown(peer.socket.native_handle(), SHUT_RDWR);
  for (Server::Peer& peer : server_->peers) peer.thread.join();
  server_->peers.clear();
}

int HttpsMock::port() const { return server_->port; }
const std::string& HttpsMock::certificate_pem() const { return server_->keys.certificate_pem; }

boost::json::value HttpsMock::WebhookClientConfig() const {
  return {{"url", fmt::format("https://127.0.0.1:{}/", port())},
          {"caBundle", absl::Base64Escape(certificate_pem())}};
}

MockReply AdmissionReply(const MockRequest& review, const std::string& refusal) {
  boost::json::object response{{"uid", boost::json::parse(review.body).at("request").at("uid")},
                               {"allowed", refusal.empty()}};
  if (!refusal.empty()) response["status"] = {{"code", 403}, {"message", refusal}};
  return {.body = boost::json::serialize(boost::json::object{{"apiVersion", "admission.k8s.io/v1"},
                                                             {"kind", "AdmissionReview"},
                                                             {"response", response}})};
}

}  // namespace nsctl::test
