// Deletes e2e namespaces on the embedded fake apiserver, over TLS on loopback.
#include <CLI/CLI.hpp>
#include <iostream>

#include "common/errors.h"
#include "nsctl/bench.h"
#include "nsctl/fake/http_server.h"
#include "nsctl/text.h"

namespace nsctl::bench {
namespace {

int RunDemo(int namespaces, const std::string& hold) {
  const auto server = Must(fake::HttpServer::Start());
  Result result = Must(
      RunLive(server->cluster(),
              {.namespaces = namespaces,
               .contenders = {"nsctl"},
               // The fake has no other namespace controller to guard against.
               .controller = {.hold = Must(text::ParseDuration(hold)), .guard_reused_names = false},
               .on_note = [](const std::string& note) {
                 std::cout << text::Printable(note) << "\n" << std::flush;
               }}));
  result.simulated = true;
  result.machine = "On a fake apiserver in real time, with a safety hold of " + hold +
                   ". docs/performance.md has figures from a real one.";
  std::cout << '\n' << ToText(result);
  return result.findings.empty() ? 0 : 1;
}

}  // namespace
}  // namespace nsctl::bench

int main(int argc, char** argv) {
  int namespaces = 1000;
  std::string hold = nsctl::text::FormatDuration(nsctl::ControllerConfig().hold);
  CLI::App app("Deletes e2e namespaces on an embedded fake apiserver.");
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return std::string("nsctl_demo: ") + error.what() + "\n";
  });
  app.add_option("--namespaces", namespaces, "How many")->capture_default_str();
  app.add_option("--hold", hold, "Wait before trusting reads of a deleted namespace")
      ->capture_default_str();
  CLI11_PARSE(app, argc, argv);
  try {
    return nsctl::bench::RunDemo(namespaces, hold);
  } catch (const std::exception& error) {
    std::cerr << "nsctl_demo: " << error.what() << '\n';
    return 1;
  }
}
