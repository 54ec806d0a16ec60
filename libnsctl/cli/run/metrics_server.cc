// prometheus-cpp's own Exposer cannot serve probes, so this uses CivetWeb, the
// server underneath it.
#include "metrics_server.h"

#include <civetweb.h>
#include <fmt/format.h>

#include <array>
#include <string_view>

namespace nsctl::cli {
namespace {

struct HttpReply {
  int status;
  std::string body;
  const char* content_type = "text/plain; charset=utf-8";
};

HttpReply ProbeReply(bool passing) {
  return passing ? HttpReply{200, "ok\n"} : HttpReply{503, "unavailable\n"};
}

HttpReply Route(std::string_view method, std::string_view path, Metrics& metrics) {
  if (method != "GET" && method != "HEAD") return {405, "only GET and HEAD are served\n"};
  if (path == "/metrics") return {200, metrics.Scrape(), "text/plain; version=0.0.4"};
  if (path == "/healthz") return ProbeReply(metrics.IsHealthy());
  if (path == "/readyz") return ProbeReply(metrics.IsReady());
  return {404, "try /metrics, /healthz or /readyz\n"};
}

// Answers every request, so CivetWeb's file serving is never reached.
int ServeRequest(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const std::string_view method = request.request_method;
  const HttpReply reply = Route(method, request.local_uri != nullptr ? request.local_uri : "",
                                *static_cast<Metrics*>(request.user_data));
  const std::string wire = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
      reply.status, mg_get_response_code_text(connection, reply.status), reply.content_type,
      reply.body.size(), method == "HEAD" ? std::string_view() : reply.body);
  mg_write(connection, wire.data(), wire.size());
  return reply.status;
}

absl::StatusOr<mg_context*> Listen(const std::string& ports, Metrics& metrics) {
  std::array<const char*, 7> options = {"listening_ports",    ports.c_str(), "num_threads", "4",
                                        "request_timeout_ms", "3000",        nullptr};
  mg_callbacks callbacks{};
  callbacks.begin_request = ServeRequest;
  // The first message names the cause of a failed start; later ones concern clients.
  static thread_local std::string cause;
  cause.clear();
  callbacks.log_message = [](const mg_connection*, const char* message) {
    if (cause.empty()) cause = message;
    return 1;
  };
  mg_context* context = mg_start(&callbacks, &metrics, options.data());
  if (context == nullptr) return absl::UnavailableError("metrics.bind_address: " + cause);
  return context;
}

}  // namespace

absl::StatusOr<MetricsServer> MetricsServer::Start(const BindAddress& address, Metrics& metrics) {
  const std::string port = std::to_string(address.port);
  // "+PORT" takes IPv4 and IPv6 on one socket, and fails on a host without IPv6.
  auto context = Listen(address.host.empty() ? "+" + port : address.host + ":" + port, metrics);
  if (!context.ok() && address.host.empty()) context = Listen(port, metrics);
  if (!context.ok()) return context.status();
  return MetricsServer(*context);
}

MetricsServer::MetricsServer(mg_context* context) : context_(context, mg_stop) {}

int MetricsServer::port() const {
  mg_server_port listening{};
  mg_get_server_ports(context_.get(), 1, &listening);
  return listening.port;
}

}  // namespace nsctl::cli
