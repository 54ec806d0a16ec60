#include "net/http/transport.h"

#include "net/http/exchange.h"

namespace nsctl::http {
namespace {

class HttpTransport final : public Transport {
 public:
  explicit HttpTransport(Client client) : client_(std::make_shared<Client>(std::move(client))) {}

  Handle Send(Request request, ResponseHandler handler) override {
    return StartExchange(client_, std::move(request), std::move(handler));
  }

  const Client& client() const { return *client_; }

 private:
  std::shared_ptr<Client> client_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Transport>> MakeTransport(const ClusterConfig& cluster,
                                                         std::shared_ptr<Clock> clock,
                                                         StreamFactory make_stream) {
  if (cluster.max_connections < 1) {
    return absl::InvalidArgumentError("max_connections must be at least 1");
  }
  absl::StatusOr<Route> route = MakeRoute(cluster);
  if (!route.ok()) return route.status();
  // Credentials never travel in the clear.
  auto credentials = auth::Credentials::For(route->tls ? cluster : ClusterConfig{}, clock);
  if (!credentials.ok()) return credentials.status();
  // A host may have loaded a kubeconfig and then put another authority in place of its own.
  ClusterConfig own = cluster;
  if (!route->tls || cluster.certificate_authority_pem.empty() ||
      ReadAuthority(cluster) != cluster.certificate_authority_pem) {
    own.certificate_authority_file.clear();
  }
  return std::make_shared<HttpTransport>(
      Client{.cluster = std::move(own),
             .clock = std::move(clock),
             .make_stream = std::move(make_stream),
             .credentials = *std::move(credentials),
             .pool = Pool(cluster.max_connections),
             .route = std::make_shared<const Route>(*std::move(route))});
}

ClusterConfig WithCredentialInHand(const Transport& transport) {
  const Client& client = static_cast<const HttpTransport&>(transport).client();
  const auth::Credential& credential = client.credentials->last();
  ClusterConfig cluster = client.cluster;
  cluster.exec.reset();
  cluster.bearer_token_file = cluster.client_certificate_file = cluster.client_key_file = "";
  cluster.bearer_token = credential.token;
  if (!credential.certificate_pem.empty()) {
    cluster.client_certificate_pem = credential.certificate_pem;
    cluster.client_key_pem = credential.key_pem;
  }
  return cluster;
}

}  // namespace nsctl::http
