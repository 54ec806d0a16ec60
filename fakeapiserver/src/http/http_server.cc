#include "nsctl/fake/http_server.h"

#include <fmt/format.h>

#include <boost/asio/io_context.hpp>
#include <future>
#include <map>
#include <optional>
#include <thread>

#include "absl/strings/escaping.h"
#include "http/credentials.h"
#include "http/socket_relay.h"
#include "nsctl/asio.h"
#include "validation.h"

namespace nsctl::fake {
namespace {

using boost::asio::ip::tcp;

class LoopbackServer final : public HttpServer {
 public:
  ~LoopbackServer() override {
    if (!thread_.joinable()) return;
    clock_->Post([this] {
      acceptor_.close();
      accept_pause_.Reset();
      std::exchange(relays_, {}).clear();
      api_.reset();
    });
    thread_.join();
  }

  absl::Status Open(ServerConfig config, const ListenConfig& listen) {
    try {
      const tcp::endpoint endpoint(boost::asio::ip::address_v4::loopback(), listen.port);
      acceptor_ = tcp::acceptor(io_, endpoint);
      cluster_.server = fmt::format("{}://127.0.0.1:{}", listen.tls ? "https" : "http",
                                    acceptor_.local_endpoint().port());
      if (listen.tls) {
        const absl::StatusOr<Credentials> credentials = MakeCredentials();
        if (!credentials.ok()) return credentials.status();
        UseTls(*credentials);
      }
    } catch (const boost::system::system_error& error) {
      return absl::UnavailableError(
          fmt::format("cannot listen on 127.0.0.1:{}: {}", listen.port, error.code().message()));
    }
    // Only its real-time clock is wanted; a connection dials nothing unasked.
    const absl::StatusOr<Connection> connection = nsctl::Connect(io_.get_executor(), cluster_);
    if (!connection.ok()) return connection.status();
    clock_ = connection->clock;
    api_.emplace(clock_, std::move(config));
    context_.transport = api_->Connect({.name = "http"}).transport;
    Accept();
    thread_ = std::thread([this] { io_.run(); });
    return absl::OkStatus();
  }

  const ClusterConfig& cluster() const override { return cluster_; }

  std::string Kubeconfig() const override {
    return fmt::format(R"(# Written by fakeapiserver.
apiVersion: v1
kind: Config
current-context: fake
contexts:
- name: fake
  context: {{cluster: fake, user: fake}}
clusters:
- name: fake
  cluster:
    server: "{}"
    certificate-authority-data: "{}"
users:
- name: fake
  user:
    token: "{}"
)",
                       cluster_.server, absl::Base64Escape(cluster_.certificate_authority_pem),
                       cluster_.bearer_token);
  }

  void With(const std::function<void(ApiServer&)>& action) override {
    const auto task = std::make_shared<std::packaged_task<void()>>([&] { action(*api_); });
    std::future<void> finished = task->get_future();
    clock_->Post([task] { (*task)(); });
    finished.get();
  }

 private:
  void UseTls(const Credentials& credentials) {
    tls_.emplace(boost::asio::ssl::context::tls_server);
    tls_->use_certificate_chain(boost::asio::buffer(credentials.certificate_pem));
    tls_->use_private_key(boost::asio::buffer(credentials.key_pem), boost::asio::ssl::context::pem);
    context_.tls = &*tls_;
    context_.token = cluster_.bearer_token = credentials.token;
    cluster_.certificate_authority_pem = credentials.certificate_pem;
  }

  void Accept() {
    acceptor_.async_accept([this](boost::system::error_code error, tcp::socket socket) {
      if (!acceptor_.is_open()) return;
      if (error) {
        // Out of descriptors, most likely; trying again at once would spin.
        accept_pause_ = clock_->Schedule(std::chrono::milliseconds(50), [this] { Accept(); });
        return;
      }
      socket.set_option(tcp::no_delay(true), error);
      const std::uint64_t id = next_relay_++;
      relays_[id] = StartSocketRelay(std::move(socket), context_, [this, id] {
        // Later, since the relay is still on the stack.
        clock_->Post([this, id] { relays_.erase(id); });
      });
      Accept();
    });
  }

  // One thread runs it, so its sockets and the clock's strand never overlap.
  boost::asio::io_context io_{1};
  tcp::acceptor acceptor_{io_};
  std::optional<boost::asio::ssl::context> tls_;
  ClusterConfig cluster_;
  std::shared_ptr<Clock> clock_;
  std::optional<ApiServer> api_;
  RelayContext context_;
  std::map<std::uint64_t, Handle> relays_;
  std::uint64_t next_relay_ = 0;
  Handle accept_pause_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(ServerConfig config,
                                                              const ListenConfig& listen) {
  if (absl::Status valid = CheckConfig(config); !valid.ok()) return valid;
  auto server = std::make_unique<LoopbackServer>();
  if (absl::Status opened = server->Open(std::move(config), listen); !opened.ok()) return opened;
  return server;
}

}  // namespace nsctl::fake
