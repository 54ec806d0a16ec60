// A small HTTPS server on loopback that plays a webhook or an aggregated API.
#pragma once

#include <boost/json/value.hpp>
#include <functional>
#include <memory>
#include <string>

namespace nsctl::test {

struct MockRequest {
  // "GET", "DELETE".
  std::string method;
  // The target, split at its "?".
  std::string path;
  std::string query;
  std::string body;
};

struct MockReply {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
};

// Each connection has its own thread, so the handler may block, and must guard what it shares.
// The apiserver reaches an aggregated API through LoopbackService and ApiService (objects.h).
class HttpsMock {
 public:
  using Handler = std::function<MockReply(const MockRequest&)>;

  explicit HttpsMock(Handler handler);
  HttpsMock(const HttpsMock&) = delete;
  HttpsMock& operator=(const HttpsMock&) = delete;
  ~HttpsMock();

  // Stop closes the port and every connection, and waits for running handlers. Start opens the
  // same port again.
  void Stop();
  void Start();

  int port() const;
  const std::string& certificate_pem() const;

  // The clientConfig of an admission or conversion webhook that this mock serves.
  boost::json::value WebhookClientConfig() const;

 private:
  struct Server;
  std::unique_ptr<Server> server_;
};

// The answer to an AdmissionReview. An empty `refusal` allows the request.
MockReply AdmissionReply(const MockRequest& review, const std::string& refusal = "");

}  // namespace nsctl::test
