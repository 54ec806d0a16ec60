// `nsctl check`: would `nsctl run` work here, with these credentials and settings?
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>

#include "commands.h"
#include "nsctl/check.h"
#include "output.h"
#include "stuck/report.h"

namespace nsctl::cli {
namespace {

// What keeps a reused name safe.
struct ReuseProtection {
  const char* key;
  const char* consequence;
};

ReuseProtection ProtectionOf(const CheckReport& report, const ControllerConfig& config) {
  if (config.observe) return {"observe", "nsctl only observes, and writes nothing"};
  if (report.fenced) return {"fence", "nsctl finalizes each namespace as soon as it is empty"};
  if (!config.guard_reused_names || config.test_cluster) {
    return {"none", "nsctl finalizes at once, as reused names are not guarded"};
  }
  if (!report.leaves_to_stock) {
    return {"guard",
            "nsctl waits once, for up to a minute, to be sure that no stock controller runs"};
  }
  if (report.fence_installed) {
    return {
        "guard",
        "nsctl empties namespaces, which are then left to the stock controller to finalize, at its "
        "pace. To let nsctl finalize, mend that; or, if no stock controller runs or names are "
        "never reused, pass --guard-reused-names=false"};
  }
  return {
      "guard",
      "nsctl empties namespaces, which are then left to the stock controller to finalize, at its "
      "pace. To let nsctl finalize, install the fence with `nsctl fence --apply`; or, if no "
      "stock controller runs or names are never reused, pass --guard-reused-names=false"};
}

// Wrapped clear of the column of verdicts.
void PrintFinding(const std::string& line) { PrintProse(line, /*indent=*/9); }

void PrintNeighbours(const CheckReport& report, const ReuseProtection& protection) {
  if (protection.key == std::string_view("observe"))
    return PrintFinding(fmt::format("note     {}", protection.consequence));
  PrintFinding(report.stock_evidence.empty()
                   ? "note     no stock controller is seen, which does not prove that none runs"
                   : fmt::format("note     a stock controller is seen: {}",
                                 fmt::join(report.stock_evidence, "; ")));
  if (report.fenced) {
    PrintFinding(fmt::format("ok       the cluster is fenced: {}", protection.consequence));
  } else {
    PrintFinding("note     the cluster is not fenced: " + report.why_not_fenced);
    PrintFinding(fmt::format("{:<8} {}", report.leaves_to_stock ? "warning" : "note",
                             protection.consequence));
  }
  for (const std::string& warning : report.warnings) PrintFinding("warning  " + warning);
}

const char* CostOfLacking(const MissingPermission& missing) {
  if (missing.required) return "";
  if (missing.verb == "watch") return "; blocked namespaces are polled instead";
  if (missing.verb == "create") return "; a slow deletion leaves no Event";
  return "; namespaces may be left to the stock controller";
}

void PrintCheckText(const std::string& server, const CheckReport& report,
                    const ReuseProtection& protection) {
  PrintFinding(fmt::format("ok       {} is Kubernetes {}, with {} namespaced types", server,
                           report.server_version, report.types));
  if (report.missing_permissions.empty()) PrintFinding("ok       no permission is missing");
  for (const MissingPermission& missing : report.missing_permissions) {
    PrintFinding(fmt::format("{:<8} may not {} {}{}{}", missing.required ? "problem" : "note",
                             missing.verb, missing.resource == "*" ? "any type" : missing.resource,
                             missing.ns.empty() ? "" : " in " + missing.ns,
                             CostOfLacking(missing)));
  }
  if (report.dead_apis.empty()) PrintFinding("ok       every API answers");
  for (const DeadApi& api : report.dead_apis) {
    PrintFinding(fmt::format("{:<8} {} is down, which holds {} namespace: {}",
                             api.blocking ? "problem" : "note", api.group_version,
                             api.blocking ? "every terminating" : "no", api.cause));
  }
  PrintNeighbours(report, protection);
}

void PrintCheckJson(const std::string& server, const CheckReport& report,
                    const ReuseProtection& protection) {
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
             {"dead_apis", apis},
             {"stock_controller_seen", !report.stock_evidence.empty()},
             {"stock_evidence",
              boost::json::array(report.stock_evidence.begin(), report.stock_evidence.end())},
             {"fenced", report.fenced},
             {"why_not_fenced", report.why_not_fenced},
             {"leaves_to_stock", report.leaves_to_stock},
             {"reuse_protection", protection.key},
             {"warnings", boost::json::array(report.warnings.begin(), report.warnings.end())}});
}

class CheckCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {.name = "check",
            .summary = "Report what would keep `run` from working; changes nothing",
            .settings = kForRun};
  }

  ExitCode Run(const Invocation& invocation) override {
    const auto session = Session::Open(invocation);
    if (!session.ok()) return FailOn(session.status());
    const auto report = session->Call<CheckReport>(Check, invocation.settings.controller);
    if (!report.ok()) return FailOn(report.status());
    (invocation.json ? PrintCheckJson : PrintCheckText)(
        invocation.cluster.server, *report, ProtectionOf(*report, invocation.settings.controller));
    return report->ok() ? ExitCode::kSuccess : ExitCode::kFindings;
  }
};

}  // namespace

std::unique_ptr<Command> MakeCheckCommand() { return std::make_unique<CheckCommand>(); }

}  // namespace nsctl::cli
