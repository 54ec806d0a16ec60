// Runs the nsctl command as a user would.
#pragma once

#include <gmock/gmock.h>

#include <boost/json/parse.hpp>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "support/admin_client.h"
#include "support/process.h"

namespace nsctl::test {

using Words = std::vector<std::string>;

inline std::string SourcePath(const std::string& path) { return NSCTL_SOURCE_DIR "/" + path; }

inline Words NsctlCommand(Words arguments, const Words& more = {}) {
  arguments.insert(arguments.begin(), NSCTL_PROGRAM);
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

inline CommandResult Nsctl(const Words& arguments) { return RunCommand(NsctlCommand(arguments)); }

// Nothing on standard output, and one line on standard error that holds `cause`.
inline void ExpectRefusal(const CommandResult& result, const std::string& cause, int code = 2) {
  EXPECT_EQ(result.exit_code, code) << cause;
  EXPECT_EQ(result.out, "") << cause;
  EXPECT_THAT(result.err, testing::MatchesRegex("nsctl: [^\n]*\n"));
  EXPECT_THAT(result.err, testing::HasSubstr(cause));
}

// `nsctl run`, with JSON logs and metrics on a loopback port.
class Daemon : public Process {
 public:
  Daemon(const std::filesystem::path& kubeconfig, const Words& flags)
      : Process(NsctlCommand({"run", "--kubeconfig=" + kubeconfig.string(), "--log-format=json",
                              "--metrics-bind-address=127.0.0.1:0"},
                             flags)) {
    if (!WaitFor([&] { return !Running() || !Logged("started").empty(); }) || !Running()) {
      throw std::runtime_error("nsctl did not start: " + Stderr());
    }
    port_ = static_cast<int>(Logged("started").front().at("metrics_port").as_int64());
  }

  // Throws if any whole line of the log is not JSON.
  std::vector<boost::json::value> Logged(std::string_view message) const {
    Words lines = absl::StrSplit(Stderr(), '\n');
    lines.pop_back();
    std::vector<boost::json::value> found;
    for (const std::string& line : lines) {
      boost::json::value entry = boost::json::parse(line);
      if (StringAt(entry, "/message") == message) found.push_back(std::move(entry));
    }
    return found;
  }

  int port() const { return port_; }

  Reply Get(const std::string& path) const {
    AdminClient client({.server = "http://127.0.0.1:" + std::to_string(port_)});
    return client.Send(Method::kGet, path);
  }

  // The value of one series, or -1 if there is none.
  double Metric(const std::string& series) const {
    const std::string page = Get("/metrics").body;
    const std::size_t at = page.find("\n" + series + " ");
    return at == std::string::npos ? -1 : std::stod(page.substr(at + series.size() + 2));
  }

 private:
  int port_ = 0;
};

}  // namespace nsctl::test
