// `nsctl check`: would `nsctl run` work here, with these credentials and settings?
#include <fmt/format.h>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>

#include "commands.h"
#include "nsctl/check.h"
#include "output.h"

namespace nsctl::cli {
namespace {

void PrintCheckText(const std::string& server, const CheckReport& report) {
  PrintLine(fmt::format("ok       {} is Kubernetes {}, with {} namespaced types", server,
                        report.server_version, report.types));
  if (report.missing_permissions.empty()) PrintLine("ok       no permission is missing");
  for (const MissingPermission& missing : report.missing_permissions) {
    PrintLine(fmt::format("{:<8} may not {} {}{}{}", missing.required ? "problem" : "note",
                          missing.verb, missing.resource == "*" ? "any type" : missing.resource,
                          missing.ns.empty() ? "" : " in " + missing.ns,
                          missing.required ? "" : "; blocked namespaces are polled instead"));
  }
  if (report.dead_apis.empty()) PrintLine("ok       every API answers");
  for (const DeadApi& api : report.dead_apis) {
    PrintLine(fmt::format("{:<8} {} is down, which holds {} namespace: {}",
                          api.blocking ? "problem" : "note", api.group_version,
                          api.blocking ? "every terminating" : "no", api.cause));
  }
}

void PrintCheckJson(const std::string& server, const CheckReport& report) {
  boost::json::array permissions;
  for (const MissingPermission& missing : report.missing_permissions) {
    permissions.push_back({{"verb", missing.verb},
                           {"resource", missing.resource},
                           {"namespace", missing.ns},
                           {"required", missing.required}});
  }
  boost::json::array apis;
  for (const DeadApi& api : report.dead_apis) {
    apis.push_back(
        {{"group_version", api.group_version}, {"cause", api.cause}, {"blocking", api.blocking}});
  }
  PrintJson({{"ok", report.ok()},
             {"server", server},
             {"server_version", report.server_version},
             {"types", report.types},
             {"missing_permissions", permissions},
             {"dead_apis", apis}});
}

class CheckCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {.name = "check",
            .summary = "Report what would keep `run` from working; changes nothing",
            .settings = kForRun};
  }

  ExitCode Run(const Invocation& invocation) override {
    const absl::StatusOr<CheckReport> report =
        Check(invocation.cluster, invocation.settings.controller);
    if (!report.ok()) {
      const bool misuse = absl::IsInvalidArgument(report.status());
      return Fail(report.status(), misuse ? ExitCode::kUsage : ExitCode::kFailure);
    }
    (invocation.json ? PrintCheckJson : PrintCheckText)(invocation.cluster.server, *report);
    return report->ok() ? ExitCode::kSuccess : ExitCode::kFindings;
  }
};

}  // namespace

std::unique_ptr<Command> MakeCheckCommand() { return std::make_unique<CheckCommand>(); }

}  // namespace nsctl::cli
