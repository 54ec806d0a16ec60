#include "nsctl/fake/http_server.h"

int main() {
  const auto server = nsctl::fake::HttpServer::Start();
  if (!server.ok()) return 1;
  bool serving = false;
  (*server)->With([&](nsctl::fake::ApiServer& api) { serving = api.HasNamespace("default"); });
  return serving ? 0 : 1;
}
